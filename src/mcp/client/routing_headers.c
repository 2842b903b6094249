#include "mcp/client/routing_headers.h"

#include "base/text.h"
#include "http/client.h"
#include "mcp/protocol.h"

#include <math.h>

#define MARK "x-mcp-header"

enum {
    MAX_DEPTH = 64
};

static bool needs_encoding(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!g_ascii_isprint(text[i]))
            return true;
    return length > 0 && (text[0] == ' ' || text[length - 1] == ' ' || mcp_header_is_encoded(text));
}

/* NULL for a value that has no header. */
static char *header_value(yyjson_mut_val *value)
{
    if (!value || yyjson_mut_is_null(value) || yyjson_mut_is_ctn(value))
        return NULL;
    double real = yyjson_mut_get_real(value);
    if (yyjson_mut_is_real(value) && fabs(real) < 0x1p53 && real == (gint64)real)
        return g_strdup_printf("%" G_GINT64_FORMAT, (gint64)real);
    if (!yyjson_mut_is_str(value))
        return json_write_built(value);

    const char *text = yyjson_mut_get_str(value);
    size_t length = yyjson_mut_get_len(value);
    return needs_encoding(text, length) ? mcp_header_encode(text, length) : g_strdup(text);
}

static void add_header(GStrv *headers, const char *prefix, const char *name, yyjson_mut_val *value)
{
    g_autofree char *text = header_value(value);
    if (text)
        text_list_take(headers, g_strconcat(prefix, name, "=", text, NULL));
}

static void add_arguments(GStrv *headers, yyjson_val *schema, yyjson_mut_val *value, int depth)
{
    const char *name = json_string(schema, MARK);
    if (name)
        add_header(headers, "Mcp-Param-", name, value);
    if (depth == MAX_DEPTH || !yyjson_mut_is_obj(value))
        return;
    json_each_member(key, property, yyjson_obj_get(schema, "properties"))
        add_arguments(headers, property, yyjson_mut_obj_get(value, key), depth + 1);
}

void routing_headers_add(GStrv *headers, const struct transport_message *message)
{
    yyjson_mut_val *params = message->params;
    text_list_take(headers, g_strconcat("Mcp-Method=", message->method, NULL));
    add_header(headers, "Mcp-", "Name",
               yyjson_mut_obj_get(params, "name") ?: yyjson_mut_obj_get(params, "uri"));
    add_arguments(headers, yyjson_obj_get(message->tool, "inputSchema"),
                  yyjson_mut_obj_get(params, "arguments"), 0);
}

/* Whether `type` names something that fits in a header, and besides that only null. */
static bool is_plain_type(yyjson_val *type)
{
    static const char *const plain[] = {"string", "integer", "boolean", NULL};
    if (!yyjson_is_arr(type))
        return g_strv_contains(plain, yyjson_get_str(type) ?: "");
    json_each_item(item, type)
        if (!yyjson_equals_str(item, "null") && !g_strv_contains(plain, yyjson_get_str(item) ?: ""))
            return false;
    return true;
}

static bool accepts_mark(yyjson_val *schema, yyjson_val *mark, GHashTable *names)
{
    return yyjson_is_str(mark) && http_is_token(yyjson_get_str(mark), yyjson_get_len(mark)) &&
           is_plain_type(yyjson_obj_get(schema, "type")) &&
           g_hash_table_add(names, g_ascii_strdown(yyjson_get_str(mark), -1));
}

/* `names` is NULL where the way down led through anything but "properties". */
static bool accepts_schema(yyjson_val *schema, GHashTable *names, int depth)
{
    static const char *const data_keys[] = {"const", "default", "enum", "examples", NULL};
    if (depth == MAX_DEPTH)
        return true;
    json_each_item(item, schema)
        if (!accepts_schema(item, NULL, depth + 1))
            return false;
    json_each_member(key, value, schema) {
        if (g_str_equal(key, MARK)) {
            if (!names || !accepts_mark(schema, value, names))
                return false;
        } else if (g_str_equal(key, "properties")) {
            json_each_member(name, property, value)
                if (!accepts_schema(property, names, depth + 1))
                    return false;
        } else if (!g_strv_contains(data_keys, key) && !accepts_schema(value, NULL, depth + 1)) {
            return false;
        }
    }
    return true;
}

bool routing_headers_accept_tool(yyjson_val *tool)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return accepts_schema(yyjson_obj_get(tool, "inputSchema"), names, 0);
}
