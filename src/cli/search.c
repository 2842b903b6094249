#include "cli/command.h"

static struct {
    char *grep, *source, *lines, *page;
} options;

static const GOptionEntry entries[] = {
    {"grep", 0, 0, G_OPTION_ARG_STRING, &options.grep, "Show every line that matches", "REGEX"},
    {"source", 0, 0, G_OPTION_ARG_STRING, &options.source, "Only this id, label or path", "SOURCE"},
    {"lines", 0, 0, G_OPTION_ARG_STRING, &options.lines, "Only these lines of it", "120-180"},
    {"page", 0, 0, G_OPTION_ARG_STRING, &options.page, "A later page of the answer", "N"},
    {0},
};

static int run(struct invocation *invocation, GError **error)
{
    g_autofree char *query = invocation->arg_count ? g_strjoinv(" ", invocation->args) : NULL;
    return invocation_call(invocation, &search_tool,
                           json_new("{query: %s, grep: %s, source: %s, lines: %s, page: %s}", query,
                                    options.grep, options.source, options.lines, options.page),
                           error);
}

const struct command search_command = {
    .name = "search",
    .arguments = "[WORD...]",
    .summary = "Search stored output and indexed documents, as ctx_search does",
    .details = "With only --source it reads that source, and with nothing it lists them all.\n",
    .options = entries,
    .max_args = -1,
    .run = run,
};
