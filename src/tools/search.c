#include "base/text.h"
#include "tools/lookup.h"

enum {
    MAX_QUERY_BYTES = 8192
};

/* Some models fill every argument, with "" for those they do not mean. */
static const char *given(const struct request *request, const char *name)
{
    const char *text = request_string(request, name);
    return text && *text ? text : NULL;
}

static bool read_arguments(struct lookup *lookup, GError **error)
{
    const struct request *request = lookup->request;
    const char *source = given(request, "source"), *lines = given(request, "lines");
    lookup->scope = source ? g_strstrip(g_strdup(source)) : NULL;
    lookup->grep = given(request, "grep");
    lookup->page = MAX(request_integer(request, "page", 1), 1);

    g_auto(GStrv) queries = request_strings(request, "query");
    size_t bytes = lookup->grep ? strlen(lookup->grep) : 0;
    each_string(query, queries) {
        if ((bytes += strlen(query) + 1) <= MAX_QUERY_BYTES && query[strspn(query, " \t\r\n")])
            text_list_take(&lookup->queries, g_strdup(query));
    }
    if (bytes > MAX_QUERY_BYTES)
        return fail(error, ERROR_TOO_LARGE,
                    "query and grep may have %d bytes in all; use fewer words", MAX_QUERY_BYTES);
    return !lines || search_parse_lines(lines, &lookup->lines, error);
}

static void handle(struct request *request)
{
    g_autoptr(GError) error = NULL;
    struct lookup *lookup = lookup_new(request);
    if (read_arguments(lookup, &error))
        lookup_run(lookup);
    else
        lookup_end(lookup, error);
}

const struct tool search_tool = {
    .name = "ctx_search",
    .description = "Search stored output and indexed documents, or read lines of one. "
                   "No arguments: list them.",
    .params =
        (const struct param[]){
            {"query", PARAM_STRING, "Words or \"a phrase\"", .alias = "queries",
             .takes_list = true},
            {"grep", PARAM_STRING, "Regex", .alias = "pattern"},
            {"source", PARAM_STRING, "r12, label or path", .alias = "id"},
            {"lines", PARAM_STRING, "120-180"},
            {"page", PARAM_INTEGER},
            {0},
        },
    .read_only = true,
    .handle = handle,
};
