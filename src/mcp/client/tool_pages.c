#include "mcp/client/tool_pages.h"

#include "base/text.h"
#include "mcp/client/routing_headers.h"

enum {
    MAX_PAGES = 10000,
    MAX_LIST_BYTES = 256 << 20,
};

struct tool_pages {
    struct mcp_client *client;
    struct mcp_request request;
    gint64 deadline_ms;
    mcp_response_fn *on_listed;
    void *user;

    GString *tools;      /* as JSON, without the closing bracket */
    GHashTable *cursors; /* those already followed */
    gint64 ttl_ms;       /* the shortest of any page; -1 if none has one */
};

static void finish(struct tool_pages *pager, const struct mcp_response *response)
{
    pager->on_listed(response, pager->user);
    g_string_free(pager->tools, TRUE);
    g_hash_table_unref(pager->cursors);
    g_free(pager);
}

static bool add_page(struct tool_pages *pager, yyjson_val *page, GError **error)
{
    const char *name = mcp_client_name(pager->client);
    yyjson_val *tools = yyjson_obj_get(page, "tools");
    if (!yyjson_is_arr(tools))
        return fail(error, ERROR_UPSTREAM_ERROR, "%s answered tools/list without a list", name);

    bool mirrors = mcp_client_mirrors_arguments(pager->client);
    json_each_item(tool, tools) {
        if (!json_string(tool, "name") || (mirrors && !routing_headers_accept_tool(tool)))
            continue;
        g_autofree char *text = json_write(tool);
        g_string_append(pager->tools, pager->tools->len > 1 ? "," : "");
        g_string_append(pager->tools, text);
    }
    gint64 ttl_ms = json_integer(page, "ttlMs", -1);
    if (ttl_ms >= 0 && (pager->ttl_ms < 0 || ttl_ms < pager->ttl_ms))
        pager->ttl_ms = ttl_ms;

    const char *cursor = json_string(page, "nextCursor");
    if (cursor && (!g_hash_table_add(pager->cursors, g_compute_checksum_for_string(
                                                         G_CHECKSUM_SHA256, cursor, -1)) ||
                   g_hash_table_size(pager->cursors) == MAX_PAGES))
        return fail(error, ERROR_UPSTREAM_ERROR, "the pages of %s's tool list never end", name);
    return pager->tools->len <= MAX_LIST_BYTES ||
           fail(error, ERROR_TOO_LARGE, "the tool list of %s is over %s", name,
                text_size(MAX_LIST_BYTES).text);
}

static void finish_whole(struct tool_pages *pager)
{
    yyjson_val *hello = mcp_client_hello(pager->client);
    g_autofree char *ttl_ms =
        pager->ttl_ms < 0 ? NULL : g_strdup_printf("%" G_GINT64_FORMAT, pager->ttl_ms);
    g_autoptr(yyjson_doc) doc =
        json_new("{tools: %r, capabilities: %v, instructions: %s, ttlMs: %r}",
                 g_string_append_c(pager->tools, ']')->str, yyjson_obj_get(hello, "capabilities"),
                 json_string(hello, "instructions"), ttl_ms);
    finish(pager, &(struct mcp_response){.result = yyjson_doc_get_root(doc)});
}

static void on_page(const struct mcp_response *response, void *user)
{
    struct tool_pages *pager = user;
    g_autoptr(GError) error = NULL;
    const char *cursor = json_string(response->result, "nextCursor");
    if (response->error || !add_page(pager, response->result, &error)) {
        finish(pager, &(struct mcp_response){.error = response->error ?: error});
    } else if (cursor) {
        g_autoptr(yyjson_doc) params = json_new("{cursor: %s}", cursor);
        pager->request.params = yyjson_doc_get_root(params);
        pager->request.timeout_ms = MAX(pager->deadline_ms - clock_steady_ms(), 1);
        mcp_client_request(pager->client, &pager->request, on_page, pager);
    } else {
        finish_whole(pager);
    }
}

void tool_pages_fetch(struct mcp_client *client, gint64 timeout_ms, struct cancel *cancel,
                      mcp_response_fn *on_listed, void *user)
{
    struct tool_pages *pager = g_new(struct tool_pages, 1);
    *pager = (struct tool_pages){
        .client = client,
        .request = {"tools/list", .may_retry = true, .timeout_ms = timeout_ms, .cancel = cancel},
        .deadline_ms = clock_steady_ms() + timeout_ms,
        .on_listed = on_listed,
        .user = user,
        .tools = g_string_new("["),
        .cursors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .ttl_ms = -1,
    };
    mcp_client_request(client, &pager->request, on_page, pager);
}
