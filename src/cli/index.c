#include "cli/command.h"

static struct {
    char *source, *intent;
} options;

static const GOptionEntry entries[] = {
    {"source", 0, 0, G_OPTION_ARG_STRING, &options.source, "A label to search it by", "LABEL"},
    {"intent", 0, 0, G_OPTION_ARG_STRING, &options.intent, "Search it at once", "WORDS"},
    {0},
};

static int index_one(struct invocation *invocation, int index, GError **error)
{
    g_autoptr(GString) value = command_text(invocation, index, error);
    if (!value)
        return 1;
    const char *given = invocation->args[index];
    bool is_url = g_uri_peek_scheme(given) && strstr(given, "://");
    const char *name = g_str_equal(given, "-") ? "content" : is_url ? "url" : "path";
    return command_use_tool(invocation, &index_tool,
                            json_new("{%s: %S, source: %s, intent: %s}", name, value->str,
                                     value->len, options.source, options.intent),
                            error);
}

static int run(struct invocation *invocation, GError **error)
{
    if (options.source && invocation->arg_count > 1)
        return !fail(error, ERROR_BAD_ARGUMENTS, "--source labels one thing; index each apart");
    int status = 0;
    for (int i = 0; i < invocation->arg_count && status == 0; i++)
        status = index_one(invocation, i, error);
    return status;
}

const struct command index_command = {
    .name = "index",
    .arguments = "PATH|URL|-...",
    .summary = "Make files, folders or pages searchable, as ctx_index does",
    .details = "With -, the text is read from standard input. It stops at the first that fails.\n",
    .options = entries,
    .min_args = 1,
    .max_args = -1,
    .run = run,
};
