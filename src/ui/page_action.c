#include "ui/page_action.h"

#include "audit/approval_row.h"
#include "audit/audit.h"
#include "base/text.h"
#include "draft/draft.h"
#include "store/run_record.h"
#include "store/stats.h"
#include "tools/request.h"

enum {
    PAGE_ROWS = 100
};

/* One use of an action. */
struct action_request {
    const struct page_action *action;
    struct workspace *workspace;
    yyjson_doc *params_doc;
    yyjson_val *params;
    struct cancel *cancel;
    page_action_done_fn *on_done;
    void *user;

    yyjson_doc *answer;
    GError *error;
};

/* `work` runs first, on a thread. Unless it fails, `then` follows on the loop and calls finish().
 * Either may be NULL. */
struct page_action {
    const char *name;
    yyjson_doc *(*work)(const struct action_request *request, GError **error);
    void (*then)(struct action_request *request);
};

static void finish(struct action_request *request)
{
    request->on_done(yyjson_doc_get_root(request->answer), request->error, request->user);
    yyjson_doc_free(request->answer);
    yyjson_doc_free(request->params_doc);
    g_clear_error(&request->error);
    g_free(request);
}

/* NULL for a field that was left empty. */
static const char *given(const struct action_request *request, const char *name)
{
    const char *text = json_string(request->params, name);
    return text && *text ? text : NULL;
}

static gint64 given_id(const struct action_request *request, const char *name)
{
    return store_parse_id(given(request, name) ?: "");
}

/* A draft's diff can change only while `id`, its latest run, has yet to end. */
static void add_drafts(yyjson_mut_doc *doc, yyjson_mut_val *list, const struct project *project,
                       const char *owner)
{
    struct store *store = store_new(project, owner);
    g_autoptr(GPtrArray) drafts = draft_list(store_folder(store));
    for (guint i = 0; i < drafts->len; i++) {
        const GArray *runs = draft_runs(drafts->pdata[i]);
        if (runs->len == 0)
            continue;
        gint64 first = g_array_index(runs, gint64, 0);
        gint64 latest = g_array_index(runs, gint64, runs->len - 1);
        yyjson_mut_arr_append(list, json_build(doc, "{owner: %s, first: %s, id: %s, hasEnded: %b}",
                                               owner ?: "", store_name(first).text,
                                               store_name(latest).text,
                                               run_record_has_ended(store, latest)));
    }
    store_close(store);
}

static yyjson_doc *list_waiting(const struct action_request *request, GError **error)
{
    g_autoptr(yyjson_doc) requests = approval_row_list(error);
    if (!requests)
        return NULL;
    const struct project *project = request->workspace->project;
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *drafts = yyjson_mut_arr(doc);
    add_drafts(doc, drafts, project, NULL);
    g_auto(GStrv) callers = store_callers(request->workspace->store);
    each_string(caller, callers)
        add_drafts(doc, drafts, project, caller);
    return json_new("{project: %s, requests: %v, drafts: %m}", project->root,
                    yyjson_doc_get_root(requests), drafts);
}

static yyjson_doc *list_callers(const struct action_request *request, GError **error)
{
    g_auto(GStrv) callers = store_callers(request->workspace->store);
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *list = yyjson_mut_arr(doc);
    each_string(caller, callers)
        yyjson_mut_arr_add_str(doc, list, caller);
    return yyjson_mut_val_imut_copy(list, NULL);
}

static yyjson_doc *decide(const struct action_request *request, GError **error)
{
    yyjson_val *approved = yyjson_obj_get(request->params, "approved");
    if (!given(request, "id") || !yyjson_is_bool(approved)) {
        fail(error, ERROR_BAD_ARGUMENTS, "give id, and approved as true or false");
        return NULL;
    }
    return approval_row_decide(given(request, "id"), yyjson_is_true(approved),
                               given(request, "choice"), "web", error)
               ? json_new("{}")
               : NULL;
}

static yyjson_doc *review_draft(const struct action_request *request, GError **error)
{
    g_autoptr(Draft) draft =
        draft_find(store_folder(request->workspace->store), given_id(request, "id"), error);
    g_autoptr(DraftReview) review = draft ? draft_review(draft, error) : NULL;
    if (!review)
        return NULL;
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(digest, (guchar *)review->summary->str, review->summary->len);
    g_checksum_update(digest, (guchar *)review->diff->str, review->diff->len);
    return json_new("{summary: %s, diff: %S, digest: %s}", review->summary->str, review->diff->str,
                    review->diff->len, g_checksum_get_string(digest));
}

/* A later run may have added to the draft since the person read it. */
static yyjson_doc *check_draft(const struct action_request *request, GError **error)
{
    g_autoptr(yyjson_doc) review = review_draft(request, error);
    if (review &&
        g_strcmp0(json_string(yyjson_doc_get_root(review), "digest"), given(request, "digest")))
        fail(error, ERROR_CONFLICT, "the draft has changed since it was shown; reload the page");
    return NULL;
}

static void on_reply(const struct reply *reply, void *user)
{
    struct action_request *request = user;
    request->answer = json_new("{text: %s, failed: %b}", reply->text->str, reply->failed);
    finish(request);
}

/* Takes `arguments`. */
static void use_tool(struct action_request *request, const struct tool *tool, yyjson_doc *arguments)
{
    g_autoptr(yyjson_doc) owned = arguments;
    struct origin origin = {
        .cancel = request->cancel, .on_reply = on_reply, .user = request, .is_for_person = true};
    request_start(request->workspace, tool, yyjson_doc_get_root(owned), origin);
}

/* The review that the person read names any run that was cut off. */
static void apply_draft(struct action_request *request)
{
    use_tool(request, &apply_tool, json_new("{id: %s, partial: true}", given(request, "id")));
}

static void discard_draft(struct action_request *request)
{
    use_tool(request, &apply_tool, json_new("{id: %s, discard: true}", given(request, "id")));
}

static void search_output(struct action_request *request)
{
    use_tool(request, &search_tool,
             json_new("{source: %s, query: %s, grep: %s, lines: %s, page: %v}",
                      given(request, "source"), given(request, "query"), given(request, "grep"),
                      given(request, "lines"), yyjson_obj_get(request->params, "page")));
}

static yyjson_doc *list_runs(const struct action_request *request, GError **error)
{
    return run_record_list(request->workspace->store, given_id(request, "before"),
                           json_flag(request->params, "failed"), PAGE_ROWS, error);
}

static yyjson_doc *read_run(const struct action_request *request, GError **error)
{
    return run_record_read(request->workspace->store, given_id(request, "id"), error);
}

static yyjson_doc *read_stats(const struct action_request *request, GError **error)
{
    gint64 days = json_integer(request->params, "days", 30);
    return stats_report(request->workspace->store, CLAMP(days, 1, 3650), error);
}

static yyjson_doc *read_audit(const struct action_request *request, GError **error)
{
    struct audit_filter filter = {
        .event = given(request, "event"),
        .tool = given(request, "tool"),
        .caller = given(request, "caller"),
        .class = given(request, "class"),
        .outcome = given(request, "outcome"),
        .run = given(request, "run"),
        .project = given(request, "run") ? request->workspace->project->root : NULL,
        .before = json_integer(request->params, "before", 0),
        .limit = PAGE_ROWS,
    };
    g_autoptr(yyjson_doc) found = audit_query(&filter, error);
    if (!found)
        return NULL;

    /* Arguments go as text, since a browser would round their integers. */
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *records = yyjson_mut_arr(doc);
    json_each_item(record, yyjson_doc_get_root(found)) {
        yyjson_mut_val *copy = yyjson_mut_arr_add_obj(doc, records);
        json_each_member(key, value, record) {
            g_autofree char *text = g_str_equal(key, "arguments") ? json_write(value) : NULL;
            json_add(doc, copy, "{%s: %s, %s: %v}", key, text, key, text ? NULL : value);
        }
    }
    return yyjson_mut_val_imut_copy(records, NULL);
}

static yyjson_doc *verify_audit(const struct action_request *request, GError **error)
{
    struct audit_head head;
    return audit_verify(NULL, &head, error)
               ? json_new("{records: %l, head: %s}", head.count, head.hash)
               : NULL;
}

static yyjson_mut_val *describe_upstream(yyjson_mut_doc *doc, const struct upstream_report *report,
                                         const struct policy *policy)
{
    yyjson_mut_val *tools = yyjson_mut_arr(doc);
    for (guint i = 0; report->catalog && i < catalog_count(report->catalog); i++) {
        struct catalog_tool tool = catalog_at(report->catalog, i);
        const char *reason;
        enum tool_class class = policy_class(policy, &tool, &reason);
        yyjson_mut_arr_append(tools, json_build(doc, "{name: %s, class: %s, reason: %s}", tool.name,
                                                tool_class_names[class], reason));
    }
    g_autofree char *fault = report->error ? error_describe(report->error) : NULL;
    return json_build(doc, "{name: %s, isApi: %b, error: %s, tools: %m}", report->config->name,
                      report->config->is_api, fault, tools);
}

static void on_surveyed(const struct survey *survey, void *user)
{
    struct action_request *request = user;
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *upstreams = yyjson_mut_arr(doc);
    for (size_t i = 0; i < survey->count; i++)
        yyjson_mut_arr_append(upstreams,
                              describe_upstream(doc, &survey->reports[i], survey->policy));
    request->answer = yyjson_mut_val_imut_copy(upstreams, NULL);
    request->error = survey->error ? g_error_copy(survey->error) : NULL;
    finish(request);
}

static void survey_upstreams(struct action_request *request)
{
    enum survey_depth depth = json_flag(request->params, "live") ? SURVEY_LIVE : SURVEY_CACHED;
    broker_survey(request->workspace->broker, NULL, depth, request->cancel, on_surveyed, request);
}

static const struct page_action actions[] = {
    {"waiting", list_waiting},
    {"decide", decide},
    {"draft", review_draft},
    {"apply", check_draft, apply_draft},
    {"discard", NULL, discard_draft},
    {"callers", list_callers},
    {"runs", list_runs},
    {"run", read_run},
    {"search", NULL, search_output},
    {"stats", read_stats},
    {"audit", read_audit},
    {"verify", verify_audit},
    {"upstreams", NULL, survey_upstreams},
};

const struct page_action *page_action_named(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        if (g_str_equal(actions[i].name, name))
            return &actions[i];
    fail(error, ERROR_NOT_FOUND, "there is no such action");
    return NULL;
}

static void work(void *data)
{
    struct action_request *request = data;
    if (request->action->work)
        request->answer = request->action->work(request, &request->error);
}

static void on_worked(void *data)
{
    struct action_request *request = data;
    if (request->action->then && !request->error)
        request->action->then(request);
    else
        finish(request);
}

void page_action_start(const struct page_action *action, struct workspace *workspace,
                       yyjson_doc *params, struct cancel *cancel, page_action_done_fn *on_done,
                       void *user)
{
    struct action_request *request = g_new(struct action_request, 1);
    *request = (struct action_request){action, workspace, params, yyjson_doc_get_root(params),
                                       cancel, on_done,   user};
    loop_work(work, on_worked, request);
}
