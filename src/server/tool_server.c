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
    bool is_closing;

    bool is_fixed; /* so the client's roots do not count */
    char *client_root;
    bool knows_roots;
    bool roots_moved;  /* the host's variable cannot follow the client, so the root takes over */
    char *roots_fault; /* why the client's last answer named no folder; or NULL */
    bool has_told_fault;

    struct timer config_poll;
    size_t tools_listed;
    loop_fn *on_tools_changed;
    loop_fn *on_closed;
    void *closer;
    void *user;
};

struct tool_call {
    struct tool_server *server;
    struct mcp_call *call;
    const struct tool *tool;
    bool tells_fault;
};

static struct workspace *current_workspace(struct tool_server *server, GError **error)
{
    if (server->current)
        return server->current;
    const char *flag = server->flags->project;
    g_autoptr(Project) project = server->roots_moved && server->client_root && !flag
                                     ? project_at(server->client_root, error)
                                     : project_find(flag, server->client_root, error);
    if (!project)
        return NULL;

    for (guint i = 0; i < server->workspaces->len && !server->current; i++) {
        struct workspace *workspace = server->workspaces->pdata[i];
        if (g_str_equal(workspace->project->folder, project->folder))
            server->current = workspace;
    }
    if (!server->current) {
        server->current = workspace_new(project, server->flags);
        g_ptr_array_add(server->workspaces, server->current);
    }
    return server->current;
}

/* NULL if it is broken. The tools are still offered, and each call explains. */
static struct config *current_config(struct tool_server *server)
{
    struct workspace *workspace = current_workspace(server, NULL);
    return workspace ? workspace_config(workspace, NULL) : NULL;
}

static void describe(struct mcp_call *call, void *app)
{
    struct tool_server *server = app;
    struct config *config = current_config(server);
    g_autofree char *instructions = tool_instructions(server->current, config);
    mcp_call_describe(call, instructions);
}

static void on_config_poll(void *data)
{
    struct tool_server *server = data;
    timer_start(&server->config_poll, CONFIG_POLL_MS, on_config_poll, server);
    struct config *config = current_config(server);
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    size_t count = yyjson_mut_arr_size(tool_list(doc, server->current, config));
    if (config && count != server->tools_listed) {
        server->tools_listed = count;
        server->on_tools_changed(server->user);
    }
}

static void list_tools(struct mcp_call *call, void *app)
{
    struct tool_server *server = app;
    struct config *config = current_config(server);
    yyjson_mut_doc *doc = mcp_call_doc(call);
    yyjson_mut_val *tools = tool_list(doc, server->current, config);
    server->tools_listed = yyjson_mut_arr_size(tools);
    timer_start(&server->config_poll, CONFIG_POLL_MS, on_config_poll, server);
    mcp_call_succeed(call, json_build(doc, "{tools: %m}", tools));
}

/* The workspaces close one after another, and then the server. */
static void close_next(void *data)
{
    struct tool_server *server = data;
    if (server->workspaces->len > 0) {
        workspace_close(g_ptr_array_steal_index(server->workspaces, 0), close_next, server);
        return;
    }
    server->on_closed(server->closer);
    g_ptr_array_unref(server->workspaces);
    g_free(server->client_root);
    g_free(server->roots_fault);
    g_free(server);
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
        tool_call->server->has_told_fault = true;
    mcp_call_succeed(tool_call->call, json_build(doc, "{content: %m, isError: %r}", content,
                                                 reply->failed ? "true" : NULL));
    if (--tool_call->server->calls == 0 && tool_call->server->is_closing)
        loop_defer(close_next, tool_call->server);
}

static void reply_with_error(struct tool_call *tool_call, const GError *error)
{
    g_autofree char *description = error_describe(error);
    g_autoptr(GString) text = g_string_new(description);
    on_reply(&(struct reply){text, .failed = true}, tool_call);
}

static void start_request(struct tool_call *tool_call)
{
    struct tool_server *server = tool_call->server;
    struct mcp_call *call = tool_call->call;
    g_autoptr(GError) error = NULL;
    struct workspace *workspace = current_workspace(server, &error);
    if (!workspace) {
        reply_with_error(tool_call, error);
        return;
    }
    g_autofree char *note = NULL;
    tool_call->tells_fault = server->roots_fault && !server->has_told_fault;
    if (tool_call->tells_fault)
        note = g_strdup_printf(
            "the project is taken to be %s, since the client's root is unknown (%s); "
            "if that is wrong, the user can start Sluice with --project",
            workspace->project->folder, server->roots_fault);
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
static void take_roots(struct tool_server *server, yyjson_val *result, const GError *error)
{
    yyjson_val *roots = yyjson_obj_get(result, "roots");
    char *root = choose_root(roots);
    server->knows_roots = true;
    g_clear_pointer(&server->roots_fault, g_free);
    if (!root && (!yyjson_is_arr(roots) || yyjson_arr_size(roots) > 0)) {
        server->roots_fault = g_strdup(error ? error->message : "it names no folder that is here");
        return;
    }
    g_free(server->client_root);
    server->client_root = root;
    server->has_told_fault = false;
    server->current = NULL;
}

static void on_roots(yyjson_val *result, const GError *error, void *user)
{
    struct tool_call *tool_call = user;
    if (error_is(error, ERROR_CANCELLED)) {
        reply_with_error(tool_call, error);
        return;
    }
    take_roots(tool_call->server, result, error);
    start_request(tool_call);
}

static bool must_ask_for_roots(const struct tool_server *server, struct mcp_call *call)
{
    if (server->is_fixed || (project_from_host() && !server->roots_moved) ||
        !mcp_call_capability(call, "roots"))
        return false;
    /* A modern client does not announce changes, so it is asked at the start of each call. */
    return mcp_call_is_modern(call) ? !mcp_call_state(call) || !server->knows_roots
                                    : !server->knows_roots;
}

static void on_call(struct mcp_call *call, void *app)
{
    struct tool_server *server = app;
    g_autoptr(GError) error = NULL;
    const struct tool *tool =
        tool_named(json_string(mcp_call_params(call), "name") ?: "unnamed tool", &error);
    if (!tool) {
        g_autofree char *message = error_describe(error);
        mcp_call_fail(call, RPC_INVALID_PARAMS, message);
        return;
    }

    struct tool_call *tool_call = g_new(struct tool_call, 1);
    *tool_call = (struct tool_call){server, call, tool};
    server->calls++;

    yyjson_val *roots = mcp_call_answer(call, "roots/list");
    if (roots && !server->is_fixed)
        on_roots(roots, NULL, tool_call);
    else if (must_ask_for_roots(server, call))
        mcp_call_ask(call, "roots/list", NULL, NULL, on_roots, tool_call);
    else
        start_request(tool_call);
}

static void on_roots_changed(void *app)
{
    struct tool_server *server = app;
    server->knows_roots = false;
    server->roots_moved = true;
    server->has_told_fault = false;
}

const struct mcp_handlers tool_server_handlers = {describe, list_tools, on_call, on_roots_changed};

struct tool_server *tool_server_new(const struct config_flags *flags, loop_fn *on_tools_changed,
                                    void *user)
{
    struct tool_server *server = g_new(struct tool_server, 1);
    *server = (struct tool_server){
        .flags = flags,
        .workspaces = g_ptr_array_new(),
        .is_fixed = flags->project,
        .on_tools_changed = on_tools_changed,
        .user = user,
    };
    return server;
}

struct tool_server *tool_server_new_in(struct workspace *workspace, loop_fn *on_tools_changed,
                                       void *user)
{
    struct tool_server *server = tool_server_new(&workspace->flags, on_tools_changed, user);
    server->current = workspace;
    server->is_fixed = true;
    g_ptr_array_add(server->workspaces, workspace);
    return server;
}

unsigned tool_server_calls(const struct tool_server *server)
{
    return server->calls;
}

void tool_server_stop_jobs(struct tool_server *server, const char *reason)
{
    workspace_stop_jobs(server->current, reason);
}

void tool_server_close(struct tool_server *server, loop_fn *on_closed, void *user)
{
    timer_stop(&server->config_poll);
    server->is_closing = true;
    server->on_closed = on_closed;
    server->closer = user;
    if (server->calls == 0)
        loop_defer(close_next, server);
}
