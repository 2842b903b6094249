#include "broker/broker.h"
#include "broker/catalog.h"
#include "cli/command.h"
#include "run/bridge_client.h"

#include <stdio.h>

static gboolean as_json;

static const GOptionEntry entries[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "List every match, or every tool, as JSON"},
    {0},
};

struct inventory {
    struct broker *broker;
    const char *query;
    GError **error;
    bool is_done;
};

static void print_tools(struct broker *broker, GArray *tools)
{
    const char *separator = "";
    fputs("[", stdout);
    for (guint i = 0; i < tools->len; i++) {
        const struct catalog_tool *tool = &g_array_index(tools, struct catalog_tool, i);
        enum tool_class class = broker_class(broker, tool);
        if (class == CLASS_DENY)
            continue;
        g_autoptr(yyjson_doc) definition = catalog_definition(tool);
        g_autofree char *line =
            json_format("{server: %s, name: %s, class: %s, definition: %v}", tool->server,
                        tool->name, tool_class_names[class], yyjson_doc_get_root(definition));
        printf("%s\n%s", separator, line);
        separator = ",";
    }
    puts("\n]");
}

static GArray *every_tool(GPtrArray *catalogs)
{
    GArray *tools = g_array_new(FALSE, FALSE, sizeof(struct catalog_tool));
    for (guint i = 0; i < catalogs->len; i++) {
        for (guint at = 0; at < catalog_count(catalogs->pdata[i]); at++) {
            struct catalog_tool tool = catalog_at(catalogs->pdata[i], at);
            g_array_append_val(tools, tool);
        }
    }
    return tools;
}

/* An upstream that is down fails the command, after the others' tools have been printed. */
static void on_surveyed(const struct survey *survey, void *user)
{
    struct inventory *inventory = user;
    inventory->is_done = true;
    const GError *fault = survey->error;
    g_autoptr(GPtrArray) catalogs = g_ptr_array_new();
    for (size_t i = 0; i < survey->count; i++) {
        if (survey->reports[i].catalog)
            g_ptr_array_add(catalogs, survey->reports[i].catalog);
        else if (!fault)
            fault = survey->reports[i].error;
    }
    struct catalog_query query = {inventory->query, G_MAXUINT};
    g_autoptr(GArray) tools =
        *query.words ? catalog_search(catalogs, &query, NULL) : every_tool(catalogs);
    print_tools(inventory->broker, tools);
    if (fault)
        *inventory->error = g_error_copy(fault);
}

static int list_as_json(struct invocation *invocation, const char *query, GError **error)
{
    struct workspace *workspace = invocation_workspace(invocation, error);
    if (!workspace)
        return 1;
    struct inventory inventory = {workspace->broker, query, error};
    broker_survey(workspace->broker, NULL, SURVEY_CACHED, NULL, on_surveyed, &inventory);
    loop_run_until(&inventory.is_done);
    return *error != NULL;
}

static int ask_bridge(const char *query, GError **error)
{
    if (as_json)
        return !fail(error, ERROR_BAD_ARGUMENTS, "inside a script, tools has no --json");
    g_autoptr(GString) text = bridge_client_find(query, error);
    if (text)
        puts(text->str);
    return !text;
}

static int run(struct invocation *invocation, GError **error)
{
    g_autofree char *query = g_strjoinv(" ", invocation->args);
    if (bridge_client_is_inside())
        return ask_bridge(query, error);
    if (as_json)
        return list_as_json(invocation, query, error);
    return invocation_call(invocation, &find_tool, json_new("{query: %s}", query), error);
}

const struct command tools_command = {
    .name = "tools",
    .arguments = "[WORD... | SERVER | SERVER.TOOL...]",
    .summary = "Find upstream tools, as ctx_tools does",
    .details = "With no argument, gives an overview of every upstream.\n",
    .options = entries,
    .max_args = -1,
    .run = run,
};
