#include "broker/call_scope.h"

#include "audit/batch.h"
#include "base/text.h"
#include "broker/call.h"
#include "config/secrets.h"

enum {
    MAX_STAGED_CALLS = 10000,
    MAX_STAGED_BYTES = 64 << 20,
    MAX_WRITES_SPELT = 5, /* with their arguments, after a failure */
    MAX_ARGUMENTS_SHOWN = 80,
    MAX_CAUTION_BYTES = 300,
    SETTINGS_LIFE_MS = 5,
    DAY_MS = 24 * 3600 * 1000,
};

struct call_scope {
    struct call_order terms; /* what all of its calls share */
    struct cancel cancel;
    struct cancel_hook hook;
    unsigned open_calls;
    gint64 settings_seen_ms;

    /* Accounts, in which a step's arguments are only an excerpt. */
    struct batch *made;
    struct batch *in_doubt;
    GString *cautions;

    struct batch *staged;
    size_t staged_bytes;
    GQueue to_stage; /* checked one at a time, so that the batch keeps the script's order */

    bool failed;
    call_scope_end_fn *on_ended;
    void *user;
};

struct scoped_call {
    struct call_scope *call_scope;
    call_fn *on_done;
    void *user;
    char *tool;
    yyjson_doc *arguments;
};

static void on_cancelled(void *data)
{
    struct call_scope *call_scope = data;
    cancel_fire(&call_scope->cancel);
}

struct call_scope *call_scope_new(struct broker *broker, const struct caller *caller,
                                  enum call_scope_kind kind, gint64 run_id)
{
    struct call_scope *call_scope = g_new0(struct call_scope, 1);
    const struct project *project = broker_project(broker);
    call_scope->made = batch_new(project, caller->name, caller->is_remote, run_id);
    call_scope->in_doubt = batch_new(project, caller->name, caller->is_remote, run_id);
    call_scope->staged = batch_new(project, caller->name, caller->is_remote, run_id);
    call_scope->cautions = g_string_new(NULL);
    call_scope->terms = (struct call_order){
        .broker = broker_ref(broker),
        .caller = {call_scope->staged->caller, caller->is_remote, caller->call,
                   &call_scope->cancel},
        .kind = kind,
        .run_id = run_id,
    };
    if (cancel_check(caller->cancel, NULL))
        cancel_hook(caller->cancel, &call_scope->hook, on_cancelled, call_scope);
    else
        on_cancelled(call_scope);
    return call_scope;
}

static void note_writes(const struct call_scope *call_scope, const struct batch *writes,
                        const char *heading, bool in_full, GString *notes)
{
    guint count = writes->steps->len;
    if (count == 0)
        return;
    text_append_line(notes, "%u write%s %s: ", count, text_plural(count), heading);
    for (guint i = 0; in_full && i < MIN(count, MAX_WRITES_SPELT); i++)
        g_string_append_printf(notes, "%s%s(%s)", i ? ", " : "", batch_step(writes, i)->tool,
                               batch_step(writes, i)->arguments);
    if (in_full && count <= MAX_WRITES_SPELT)
        return;

    g_autofree char *summary = batch_summary(writes, 0, count);
    g_string_append_printf(notes, "%s%s", in_full ? ", …; in all " : "", summary);
    if (in_full && call_scope->terms.run_id)
        g_string_append_printf(notes, " (`sluice audit --run %s` lists them)",
                               store_name(call_scope->terms.run_id).text);
}

static void note_staged(const struct batch *staged, const GError *error, GString *notes)
{
    guint count = staged->steps->len;
    if (count == 0)
        return;
    g_autofree char *summary = batch_summary(staged, 0, count);
    struct store_name run = store_name(staged->run_id);
    if (error)
        text_append_line(notes, "STORE_ERROR: %u staged call%s lost, none sent: %s", count,
                         text_plural(count), error->message);
    else if (staged->state == BATCH_FAILED)
        text_append_line(notes, "%u staged call%s dropped, none sent: the script did not finish",
                         count, text_plural(count));
    else
        text_append_line(notes,
                         "Staged %u call%s as %s, not yet sent: %s. To send: "
                         "ctx_apply({\"id\":\"%s\"})",
                         count, text_plural(count), run.text, summary, run.text);
}

static void conclude(const GError *save_error, void *data)
{
    g_autofree struct call_scope *call_scope = data;
    g_autoptr(GString) notes = call_scope->cautions;
    note_writes(call_scope, call_scope->made,
                call_scope->failed ? "made before the failure" : "made", call_scope->failed, notes);
    note_writes(call_scope, call_scope->in_doubt, "sent, outcome unknown; check before repeating",
                true, notes);
    note_staged(call_scope->staged, save_error, notes);
    if (call_scope->terms.has_seen_mask)
        text_append_line(notes, SECRETS_NOTE);
    call_scope->on_ended(notes->len ? notes->str : NULL, call_scope->user);

    batch_free(call_scope->made);
    batch_free(call_scope->in_doubt);
    batch_free(call_scope->staged);
    broker_unref(call_scope->terms.broker);
}

/* Ending counts as one more open call, so the last of them to close concludes. */
static void close_call(void *data)
{
    struct call_scope *call_scope = data;
    if (--call_scope->open_calls > 0 || !call_scope->on_ended)
        return;
    if (call_scope->staged->steps->len == 0) {
        conclude(NULL, call_scope);
        return;
    }
    struct broker *broker = call_scope->terms.broker;
    call_scope->staged->keep_ms = broker_config(broker)->limits.keep_days * DAY_MS;
    batch_save(broker_audit_db(broker), call_scope->staged, conclude, call_scope);
}

void call_scope_end(struct call_scope *call_scope, bool failed, call_scope_end_fn *on_ended,
                    void *user)
{
    call_scope->failed = failed;
    call_scope->on_ended = on_ended;
    call_scope->user = user;
    if (failed || call_scope->to_stage.length > 0)
        call_scope->staged->state = BATCH_FAILED;
    call_scope->open_calls++;
    cancel_unhook(&call_scope->hook);
    cancel_fire(&call_scope->cancel);
    loop_defer(close_call, call_scope);
}

static struct scoped_call *errand_new(struct call_scope *call_scope, call_fn *on_done, void *user)
{
    struct scoped_call *errand = g_new(struct scoped_call, 1);
    *errand = (struct scoped_call){call_scope, on_done, user};
    call_scope->open_calls++;
    return errand;
}

static void errand_finish(struct scoped_call *errand, yyjson_val *data, const GError *error)
{
    errand->on_done(data, error, errand->user);
    close_call(errand->call_scope);
    yyjson_doc_free(errand->arguments);
    g_free(errand->tool);
    g_free(errand);
}

static void account_for(struct call_scope *call_scope, struct batch *writes,
                        const struct call_result *result)
{
    g_autofree char *arguments =
        writes->steps->len < MAX_WRITES_SPELT
            ? secrets_write_json(broker_secrets(call_scope->terms.broker), result->arguments)
            : NULL;
    batch_add(writes, result->name,
              arguments ? text_excerpt(arguments, MAX_ARGUMENTS_SHOWN) : NULL);
}

static void add_caution(struct call_scope *call_scope, const char *line)
{
    if (line && call_scope->cautions->len < MAX_CAUTION_BYTES &&
        !strstr(call_scope->cautions->str, line))
        text_append_line(call_scope->cautions, "%s", line);
}

static void on_called(const struct call_result *result, void *data)
{
    struct scoped_call *errand = data;
    struct call_scope *call_scope = errand->call_scope;
    if (result->outcome == CALL_DONE && result->class != CLASS_READ)
        account_for(call_scope, call_scope->made, result);
    if (result->outcome == CALL_UNKNOWN)
        account_for(call_scope, call_scope->in_doubt, result);
    add_caution(call_scope, result->caution);
    call_scope->terms.has_seen_mask |= result->is_masked;
    errand_finish(errand, result->data, result->error);
}

/* Looking at the configuration's files for each call of a tight loop would take a quarter of our
 * time. A run's first call always looks. */
static bool settings_are_recent(struct call_scope *call_scope)
{
    gint64 now_ms = clock_steady_ms();
    if (now_ms - call_scope->settings_seen_ms < SETTINGS_LIFE_MS)
        return true;
    if (!broker_refresh(call_scope->terms.broker, NULL))
        return false;
    call_scope->settings_seen_ms = now_ms;
    return true;
}

void call_scope_call(struct call_scope *call_scope, const char *tool, yyjson_val *arguments,
                     call_fn *on_done, void *user)
{
    struct call_order order = call_scope->terms;
    order.tool = tool;
    order.arguments = arguments;
    order.trusts_settings = settings_are_recent(call_scope);
    call_start(&order, on_called, errand_new(call_scope, on_done, user));
}

static yyjson_doc *stage(struct call_scope *call_scope, const struct call_result *checked,
                         GError **error)
{
    struct batch *staged = call_scope->staged;
    g_autofree char *arguments = json_write(checked->arguments);
    if (!staged->run_id) {
        fail(error, ERROR_STORE_ERROR, "nothing can be staged: the store gave this run no id");
        return NULL;
    }
    if (staged->steps->len == MAX_STAGED_CALLS ||
        call_scope->staged_bytes + strlen(arguments) > MAX_STAGED_BYTES) {
        fail(error, ERROR_TOO_LARGE, "a batch holds at most %d calls and %s; split it across runs",
             MAX_STAGED_CALLS, text_size(MAX_STAGED_BYTES).text);
        return NULL;
    }
    call_scope->staged_bytes += strlen(arguments);
    batch_add(staged, checked->name, g_steal_pointer(&arguments));
    return json_new("{staged: %d, batch: %s}", (int)staged->steps->len,
                    store_name(staged->run_id).text);
}

static void check_next(struct call_scope *call_scope);

static void on_checked(const struct call_result *result, void *data)
{
    struct call_scope *call_scope = data;
    struct scoped_call *errand = g_queue_pop_head(&call_scope->to_stage);
    g_autoptr(GError) error = result->error ? g_error_copy(result->error) : NULL;
    g_autoptr(yyjson_doc) receipt = error ? NULL : stage(call_scope, result, &error);
    if (error_is(error, ERROR_CANCELLED))
        call_scope->staged->state = BATCH_FAILED;
    add_caution(call_scope, result->caution);
    check_next(call_scope);
    errand_finish(errand, yyjson_doc_get_root(receipt), error);
}

static void check_next(struct call_scope *call_scope)
{
    struct scoped_call *errand = g_queue_peek_head(&call_scope->to_stage);
    if (!errand)
        return;
    struct call_order order = call_scope->terms;
    order.tool = errand->tool;
    order.arguments = yyjson_doc_get_root(errand->arguments);
    order.only_check = true;
    call_start(&order, on_checked, call_scope);
}

void call_scope_stage(struct call_scope *call_scope, const char *tool, yyjson_val *arguments,
                      call_fn *on_done, void *user)
{
    struct scoped_call *errand = errand_new(call_scope, on_done, user);
    errand->tool = g_strdup(tool);
    errand->arguments = json_copy(arguments);
    g_queue_push_tail(&call_scope->to_stage, errand);
    if (call_scope->to_stage.length == 1)
        check_next(call_scope);
}
