/* ctx_apply: carries out, or drops, the files that a run drafted and the calls that it staged.
 * The person is asked first and the files go before the calls, so that a no or a conflict leaves
 * everything as it was. */
#include "audit/audit.h"
#include "base/text.h"
#include "broker/batch_apply.h"
#include "broker/tool_result.h"
#include "config/secrets.h"
#include "draft/draft.h"
#include "store/run_record.h"
#include "tools/request.h"

enum {
    MAX_FAILURES_BYTES = 300
};

struct applying {
    struct request *request;
    gint64 run_id;
    gint64 started_ms;
    bool discards, accepts_partial;
    struct batch_apply *apply;
    bool sends;
    struct spool *results;
    bool has_masked;

    struct draft *draft;
    GString *failures; /* a line on each of the draft's runs that failed */
    char *draft_report;
    GError *draft_error;
};

static void applying_free(struct applying *applying)
{
    batch_apply_free(applying->apply);
    g_clear_pointer(&applying->draft, draft_free);
    g_string_free(applying->failures, TRUE);
    g_free(applying->draft_report);
    g_clear_error(&applying->draft_error);
    g_free(applying);
}
typedef struct applying Applying;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Applying, applying_free)

/* Ends the request if there is an error. */
static bool has_failed(struct applying *applying, const GError *error)
{
    if (!error)
        return false;
    request_fail(applying->request, error);
    applying_free(applying);
    return true;
}

static void on_sent(int position, const struct call_result *result, void *data)
{
    struct applying *applying = data;
    applying->has_masked |= result->is_masked;
    if (yyjson_is_null(result->data))
        return;
    g_autoptr(GString) line = tool_result_show(result->data);
    g_autofree char *label = g_strdup_printf("#%d ", position);
    g_string_append_c(g_string_prepend(line, label), '\n');
    spool_add(applying->results, line->str, line->len);
}

static void on_shipped(const GError *error, void *data)
{
    g_autoptr(Applying) applying = data;
    struct request *request = applying->request;
    g_autofree char *report = batch_apply_report(applying->apply);
    g_autoptr(GString) ending = g_string_new(error ? error_code_name(error) : "done");

    /* The report quotes the error of a call that failed; any other must be told here. */
    if (error && !batch_apply_has_stopped(applying->apply))
        g_string_append_printf(ending, ": %s", error->message);
    else if (error)
        g_string_append(ending, ": the batch stopped");
    g_autofree char *called = batch_apply_called(applying->apply);
    if (called)
        request_note(request, "Called %s", called);
    request_note(request, "%s", report);
    if (applying->has_masked)
        request_note(request, SECRETS_NOTE);

    const struct batch *batch = batch_apply_batch(applying->apply);
    g_autofree char *summary = batch_summary(batch, 0, batch->steps->len);
    struct outcome outcome = {
        .output = applying->results,
        .script = summary,
        .ending = ending->str,
        .failed = error != NULL,
        .duration_ms = clock_steady_ms() - applying->started_ms,
    };
    request_reply_outcome(request, &outcome);
}

static const char *why_nothing_is_sent(const struct applying *applying)
{
    const struct batch *batch = batch_apply_batch(applying->apply);
    if (batch_apply_is_complete(applying->apply))
        return applying->discards ? "CONFLICT: too late to discard; every call was sent"
                                  : "Already applied; nothing was sent again";
    if (batch->state == BATCH_VOID)
        return "OUTCOME_UNKNOWN: the audit log lost records, so these calls may have been sent "
               "already, and were not sent now; check which took effect before repeating any";
    if (batch_apply_is_under_way(applying->apply))
        return "CONFLICT: another request is still sending this batch, and nothing was sent twice. "
               "Do not stage its calls anew; repeat this ctx_apply later for the outcome";
    if (applying->discards)
        return "Discarded the calls that were not sent";
    if (batch->state == BATCH_FAILED)
        return "DENIED: the script failed, so what it staged may be incomplete and cannot be "
               "applied; mend the script and run it again";
    return batch->state == BATCH_DISCARDED
               ? "CONFLICT: this batch was discarded"
               : "CONFLICT: this batch stopped earlier; nothing was sent again";
}

static void explain_fate(const struct batch *batch, GString *text)
{
    struct store_name run = store_name(batch->run_id);
    text_append_line(text, "NOT_FOUND: the batch %s %s%s, and nothing was sent now. ", run.text,
                     g_str_equal(batch->fate, "expired") ? "has " : "was ", batch->fate);
    if (batch->claimed_count == 0)
        g_string_append(text, "None of its calls was ever sent");
    else
        g_string_append_printf(text,
                               "%d of its %d call%s may have been sent earlier; "
                               "`sluice audit --run %s` has the outcomes",
                               batch->claimed_count, batch->step_count,
                               text_plural(batch->step_count), run.text);
}

static void reply_without_sending(const GError *error, void *data)
{
    if (has_failed(data, error))
        return;
    g_autoptr(Applying) applying = data;
    g_autoptr(GString) text = g_string_new(applying->draft_report);
    const struct batch *batch = batch_apply_batch(applying->apply);
    if (applying->draft && !applying->discards && batch->state == BATCH_FAILED) {
        text_append_line(text, "Its staged calls were dropped, and none was sent");
    } else if (batch->id) {
        g_autofree char *report = batch_apply_report(applying->apply);
        text_append_line(text, "%s\n%s", why_nothing_is_sent(applying), report);
        applying->request->failed =
            applying->discards == batch_apply_is_complete(applying->apply) ||
            batch->state == BATCH_VOID;
    } else if (batch->fate) {
        explain_fate(batch, text);
        applying->request->failed = !applying->discards;
    } else if (!applying->draft) {
        text_append_line(
            text,
            "NOT_FOUND: %s has no open draft and no staged calls on record; give the id "
            "of a run that used .stage or sandbox \"draft\", once it has ended",
            store_name(applying->run_id).text);
        applying->request->failed = true;
    }
    request_reply(applying->request, text->str);
}

static void audit_draft(const struct applying *applying)
{
    const GError *error = applying->draft_error;
    struct audit_run record = {
        .caller = applying->request->workspace->caller,
        .id = applying->run_id,
        .tool = apply_tool.name,
        .ending = error ? error->message : NULL,
        .failed = error != NULL,
    };
    audit_run(applying->request->workspace->broker, &record);
}

static void on_draft_closed(void *data)
{
    struct applying *applying = data;
    if (applying->draft && !applying->discards)
        audit_draft(applying);
    if (has_failed(applying, applying->draft_error))
        return;
    if (applying->sends) {
        request_note(applying->request, "%s", applying->draft_report ?: "");
        applying->results = spool_new(applying->request->workspace->store, 0);
        batch_apply_send(applying->apply, on_sent, on_shipped, applying);
    } else if (applying->discards && batch_apply_batch(applying->apply)->id) {
        batch_apply_discard(applying->apply, reply_without_sending, applying);
    } else {
        reply_without_sending(NULL, applying);
    }
}

static void close_draft(void *data)
{
    struct applying *applying = data;
    if (!applying->draft)
        return;
    g_autofree char *report =
        applying->discards
            ? draft_discard(applying->draft, &applying->draft_error)
            : draft_apply(applying->draft, applying->accepts_partial, &applying->draft_error);
    applying->draft_report =
        g_strconcat(report ? g_strchomp(report) : "", applying->failures->str, NULL);
}

static void on_approved(const GError *error, void *data)
{
    struct applying *applying = data;
    if (has_failed(applying, error))
        return;
    bool is_anothers = applying->sends
                           ? !batch_apply_is_ready(applying->apply)
                           : !applying->discards && batch_apply_is_under_way(applying->apply);
    if (is_anothers) {
        g_clear_pointer(&applying->draft, draft_free);
        reply_without_sending(NULL, applying);
    } else {
        loop_work(close_draft, on_draft_closed, applying);
    }
}

static void seek_approval(void *data)
{
    struct applying *applying = data;
    if (has_failed(applying, applying->draft_error))
        return;

    applying->sends = !applying->discards && batch_apply_is_ready(applying->apply);
    if (applying->sends)
        batch_apply_approve(applying->apply, on_approved, applying);
    else
        on_approved(NULL, applying);
}

/* A draft that cannot be read may be any run's, unless the audit log shows that it made none. */
static void rule_out_draft(void *data)
{
    struct applying *applying = data;
    const struct batch *batch = batch_apply_batch(applying->apply);
    struct store_name run = store_name(applying->run_id);
    struct audit_filter filter = {
        .event = "run",
        .project = batch->project,
        .caller = batch->caller,
        .run = run.text,
    };
    g_autoptr(yyjson_doc) records = audit_query(&filter, NULL);
    json_each_item(record, yyjson_doc_get_root(records))
        if (g_strcmp0(json_string(record, "sandbox"), sandbox_mode_names[SANDBOX_DRAFT]) == 0)
            return;
    if (yyjson_arr_size(yyjson_doc_get_root(records)) > 0)
        g_clear_error(&applying->draft_error);
}

static void on_loaded(const GError *error, void *data)
{
    struct applying *applying = data;
    if (has_failed(applying, error))
        return;
    if (applying->draft_error)
        loop_work(rule_out_draft, seek_approval, applying);
    else
        seek_approval(applying);
}

static void find_draft(void *data)
{
    struct applying *applying = data;
    applying->draft = draft_find(store_folder(applying->request->workspace->store),
                                 applying->run_id, &applying->draft_error);
    if (error_is(applying->draft_error, ERROR_NOT_FOUND))
        g_clear_error(&applying->draft_error);
}

/* Edits may well be wanted although the tests after them failed, so this only warns. And a draft
 * outlasts the records of its runs, so it does not depend on them. */
static void on_failures_found(const GArray *failures, void *data)
{
    struct applying *applying = data;
    for (guint i = failures->len; i-- > 0 && applying->failures->len < MAX_FAILURES_BYTES;) {
        const struct run_failure *failure = &g_array_index(failures, struct run_failure, i);
        g_autofree char *ending = text_excerpt(failure->ending, 80);
        g_string_append_printf(applying->failures,
                               "\n%s failed (%s), so its edits may be incomplete",
                               store_name(failure->id).text, ending);
    }
    batch_apply_load(applying->apply, on_loaded, applying);
}

static void on_draft_found(void *data)
{
    struct applying *applying = data;
    if (applying->draft && !applying->discards)
        run_record_find_failures(applying->request->workspace->store, draft_runs(applying->draft),
                                 on_failures_found, applying);
    else
        batch_apply_load(applying->apply, on_loaded, applying);
}

static void handle(struct request *request)
{
    const char *name = request_string(request, "id");
    g_autofree char *with_prefix = g_strconcat("r", name, NULL);
    gint64 run_id = store_parse_id(name) ?: store_parse_id(with_prefix);
    if (!run_id) {
        request_refuse(request, ERROR_BAD_ARGUMENTS, "id must be a run's, such as \"r12\"");
        return;
    }
    struct caller caller = request_caller(request);
    struct applying *applying = g_new(struct applying, 1);
    *applying = (struct applying){
        .request = request,
        .run_id = run_id,
        .started_ms = clock_steady_ms(),
        .discards = request_flag(request, "discard"),
        .accepts_partial = request_flag(request, "partial"),
        .failures = g_string_new(NULL),
        .apply = batch_apply_new(request->workspace->broker, &caller, run_id),
    };
    loop_work(find_draft, on_draft_found, applying);
}

static const struct param params[] = {
    {"id", PARAM_STRING, .required = true, .alias = "batch"},
    {"discard", PARAM_BOOLEAN},
    {"partial", PARAM_BOOLEAN, "Even if a run was cut off"},
    {0},
};

const struct tool apply_tool = {
    .name = "ctx_apply",
    .description = "Carry out, or discard, a run's staged calls or drafted edits.",
    .params = params,
    .is_strict = true,
    .handle = handle,
};
