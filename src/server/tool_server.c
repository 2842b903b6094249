#include "server/tool_server.h"

#include "base/files.h"
#include "mcp/protocol.h"
#include "tools/request.h"

enum {
    CONFIG_POLL_MS = 2000
};

struct tool_server {
    const struct config_flags *flags;
    GPtrArray *workspaces; /* all that were used, since jobs may still run in them */
    struct workspace *current;
    unsigned calls;
    bool is_idle;

    bool is_fixed; /* so the client's roots do not count */
    char *client_root;
    bool knows_roots;
    bool roots_moved;  /* the host's variable cannot follow the client, so the root takes over */
    char *roots_fault; /* why the client's last answer named no folder; or NULL */
    bool has_told_fault;

    struct timer config_poll;
    size_t tools_listed;
    loop_fn *on_tools_changed;
    void *user;
};

struct tool_call {
    struct tool_server *service;
    struct mcp_call *call;
    const struct tool *tool;
    bool tells_fault;
};

static struct workspace *current_workspace(struct tool_server *service, GError **error)
{
    if (service->current)
        return service->current;
    const char *flag = service->flags->project;
    g_autoptr(Project) project = service->roots_moved && service->client_root && !flag
                                     ? project_at(service->client_root, error)
                                     : project_find(flag, service->client_root, error);
    if (!project)
        return NULL;

    for (guint i = 0; i < service->workspaces->len && !service->current; i++) {
        struct workspace *workspace = service->workspaces->pdata[i];
        if (g_str_equal(workspace->project->folder, project->folder))
            service->current = workspace;
    }
    if (!service->current) {
        service->current = workspace_new(project, service->flags);
        g_ptr_array_add(service->workspaces, service->current);
    }
    return service->current;
}

/* NULL if it is broken. The tools are still offered, and each call explains. */
static struct config *current_config(struct tool_server *service)
{
    struct workspace *workspace = current_workspace(service, NULL);
    return workspace ? workspace_config(workspace, NULL) : NULL;
}

static void describe(struct mcp_call *call, void *app)
{
    struct tool_server *service = app;
    struct config *config = current_config(service);
    g_autofree char *instructions = tool_instructions(service->current, config);
    mcp_call_describe(call, instructions);
}

static void on_config_poll(void *data)
{
    struct tool_server *service = data;
    timer_start(&service->config_poll, CONFIG_POLL_MS, on_config_poll, service);
    struct config *config = current_config(service);
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    size_t count = yyjson_mut_arr_size(tool_list(doc, service->current, config));
    if (config && count != service->tools_listed) {
        service->tools_listed = count;
        service->on_tools_changed(service->user);
    }
}

static void list_tools(struct mcp_call *call, void *app)
{
    struct tool_server *service = app;
    struct config *config = current_config(service);
    yyjson_mut_doc *doc = mcp_call_doc(call);
    yyjson_mut_val *tools = tool_list(doc, service->current, config);
    service->tools_listed = yyjson_mut_arr_size(tools);
    timer_start(&service->config_poll, CONFIG_POLL_MS, on_config_poll, service);
    mcp_call_succeed(call, json_build(doc, "{tools: %m}", tools));
}

static void on_reply(const struct reply *reply, void *user)
{
    g_autofree struct tool_call *tool_call = user;
    yyjson_mut_doc *doc = mcp_call_doc(tool_call->call);
    yyjson_mut_val *content = yyjson_mut_arr(doc);
    if (reply->text->len > 0 || !reply->images || reply->images->len == 0)
        yyjson_mut_arr_append(content,
                              json_build(doc, "{type: 'text', text: %s}", reply->text->str));
    for (guint i = 0; reply->images && i < reply->images->len; i++)
        yyjson_mut_arr_append(content, yyjson_mut_raw(doc, reply->images->pdata[i]));

    if (tool_call->tells_fault && mcp_call_is_awaited(tool_call->call))
        tool_call->service->has_told_fault = true;
    mcp_call_succeed(tool_call->call, json_build(doc, "{content: %m, isError: %r}", content,
                                                 reply->failed ? "true" : NULL));
    tool_call->service->is_idle = --tool_call->service->calls == 0;
}

static void reply_with_error(struct tool_call *tool_call, const GError *error)
{
    g_autofree char *description = error_describe(error);
    g_autoptr(GString) text = g_string_new(description);
    on_reply(&(struct reply){text, .failed = true}, tool_call);
}

static void start_request(struct tool_call *tool_call)
{
    struct tool_server *service = tool_call->service;
    struct mcp_call *call = tool_call->call;
    g_autoptr(GError) error = NULL;
    struct workspace *workspace = current_workspace(service, &error);
    if (!workspace) {
        reply_with_error(tool_call, error);
        return;
    }
    g_autofree char *note = NULL;
    tool_call->tells_fault = service->roots_fault && !service->has_told_fault;
    if (tool_call->tells_fault)
        note = g_strdup_printf(
            "the project is taken to be %s, since the client's root is unknown (%s); "
            "if that is wrong, the user can start Sluice with --project",
            workspace->project->folder, service->roots_fault);
    request_start(workspace, tool_call->tool, yyjson_obj_get(mcp_call_params(call), "arguments"),
                  (struct origin){call, mcp_call_cancel(call), on_reply, tool_call, .note = note});
}

/* Of several roots, the one that we were started in, else the first. */
static char *choose_root(yyjson_val *roots)
{
    g_autofree char *cwd = g_get_current_dir();
    char *chosen = NULL;
    json_each_item(root, roots) {
        g_autofree char *path = g_filename_from_uri(json_string(root, "uri") ?: "", NULL, NULL);
        if (path && g_file_test(path, G_FILE_TEST_IS_DIR) &&
            (!chosen || files_is_within(cwd, path))) {
            g_free(chosen);
            chosen = g_steal_pointer(&path);
        }
    }
    return chosen;
}

/* A client may have no roots. If it has some that we cannot learn or use, we stay where we were. */
static void take_roots(struct tool_server *service, yyjson_val *result, const GError *error)
{
    yyjson_val *roots = yyjson_obj_get(result, "roots");
    char *root = choose_root(roots);
    service->knows_roots = true;
    g_clear_pointer(&service->roots_fault, g_free);
    if (!root && (!yyjson_is_arr(roots) || yyjson_arr_size(roots) > 0)) {
        service->roots_fault = g_strdup(error ? error->message : "it names no folder that is here");
        return;
    }
    g_free(service->client_root);
    service->client_root = root;
    service->has_told_fault = false;
    service->current = NULL;
}

static void on_roots(yyjson_val *result, const GError *error, void *user)
{
    struct tool_call *tool_call = user;
    if (error_is(error, ERROR_CANCELLED)) {
        reply_with_error(tool_call, error);
        return;
    }
    take_roots(tool_call->service, result, error);
    start_request(tool_call);
}

static bool must_ask_for_roots(const struct tool_server *service, struct mcp_call *call)
{
    if (service->is_fixed || (project_from_host() && !service->roots_moved) ||
        !mcp_call_capability(call, "roots"))
        return false;
    /* A modern client does not announce changes, so it is asked at the start of each call. */
    return mcp_call_is_modern(call) ? !mcp_call_state(call) || !service->knows_roots
                                    : !service->knows_roots;
}

static void on_call(struct mcp_call *call, void *app)
{
    struct tool_server *service = app;
    g_autoptr(GError) error = NULL;
    const struct tool *tool =
        tool_named(json_string(mcp_call_params(call), "name") ?: "unnamed tool", &error);
    if (!tool) {
        g_autofree char *message = error_describe(error);
        mcp_call_fail(call, RPC_INVALID_PARAMS, message);
        return;
    }

    struct tool_call *tool_call = g_new(struct tool_call, 1);
    *tool_call = (struct tool_call){service, call, tool};
    service->calls++;
    service->is_idle = false;

    yyjson_val *roots = mcp_call_answer(call, "roots/list");
    if (roots && !service->is_fixed)
        on_roots(roots, NULL, tool_call);
    else if (must_ask_for_roots(service, call))
        mcp_call_ask(call, "roots/list", NULL, NULL, on_roots, tool_call);
    else
        start_request(tool_call);
}

static void on_roots_changed(void *app)
{
    struct tool_server *service = app;
    service->knows_roots = false;
    service->roots_moved = true;
    service->has_told_fault = false;
}

const struct mcp_handlers service_handlers = {describe, list_tools, on_call, on_roots_changed};

struct tool_server *tool_server_new(const struct config_flags *flags, loop_fn *on_tools_changed,
                                    void *user)
{
    struct tool_server *service = g_new(struct tool_server, 1);
    *service = (struct tool_server){
        .flags = flags,
        .workspaces = g_ptr_array_new_with_free_func((GDestroyNotify)workspace_free),
        .is_idle = true,
        .is_fixed = flags->project,
        .on_tools_changed = on_tools_changed,
        .user = user,
    };
    return service;
}

struct tool_server *tool_server_new_in(struct workspace *workspace, loop_fn *on_tools_changed,
                                       void *user)
{
    struct tool_server *service = tool_server_new(&workspace->flags, on_tools_changed, user);
    service->current = workspace;
    service->is_fixed = true;
    g_ptr_array_add(service->workspaces, workspace);
    return service;
}

unsigned tool_server_calls(const struct tool_server *service)
{
    return service->calls;
}

void tool_server_stop_jobs(struct tool_server *service, const char *reason)
{
    GPtrArray *jobs = service->current->jobs;
    for (guint i = 0; i < jobs->len; i++)
        run_stop(jobs->pdata[i], reason);
}

void tool_server_free(struct tool_server *service)
{
    timer_stop(&service->config_poll);
    loop_run_until(&service->is_idle);
    g_ptr_array_unref(service->workspaces);
    g_free(service->client_root);
    g_free(service->roots_fault);
    g_free(service);
}
