/* The parser's events become JSON text, where an alias is a copy of an earlier span. */
#include "upstream/openapi/yaml.h"

#include <libfyaml.h>

enum {
    MAX_DEPTH = 400,
    MAX_GROWTH = 8, /* of the text by its aliases, beyond GROWTH_ALLOWANCE_BYTES */
    GROWTH_ALLOWANCE_BYTES = 32 << 20,
};

struct yaml_reader {
    struct fy_parser *parser;
    struct fy_diag *diag;
    GHashTable *anchors; /* from a name to JSON text */
    size_t room;         /* for the copies that anchors and aliases make */
};

static bool read_node(struct yaml_reader *reader, struct fy_event *event, GString *out, int depth,
                      GError **error);

static struct fy_event *next_event(struct yaml_reader *reader, GError **error)
{
    struct fy_event *event = fy_parser_parse(reader->parser);
    if (event)
        return event;
    const struct fy_diag_error *fault = fy_diag_errors_iterate(reader->diag, &(void *){NULL});
    if (fault)
        fail(error, ERROR_BAD_JSON, "line %d: %s", fault->line, fault->msg);
    else
        fail(error, ERROR_BAD_JSON, "it is neither JSON nor YAML");
    return NULL;
}

static char *token_text(struct fy_token *token)
{
    size_t length = 0;
    const char *text = token ? fy_token_get_text(token, &length) : NULL;
    return g_strndup(text ?: "", length);
}

static bool is_json_number(const char *text)
{
    if (!g_ascii_isdigit(text[*text == '-']))
        return false;
    g_autoptr(yyjson_doc) number = json_parse(text, strlen(text), NULL);
    return number != NULL;
}

static void append_scalar(GString *out, const struct fy_event_scalar_data *scalar, bool is_key)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const booleans[] = {"true", "True", "TRUE", "false", "False", "FALSE", NULL};
    g_autofree char *text = token_text(scalar->value), *tag = token_text(scalar->tag);
    bool is_typed = !is_key && !g_str_has_suffix(tag, "str") &&
                    (!scalar->value || fy_token_scalar_style(scalar->value) == FYSS_PLAIN);
    if (is_typed && g_strv_contains(nulls, text)) {
        g_string_append(out, "null");
    } else if (is_typed && g_strv_contains(booleans, text)) {
        g_string_append(out, g_ascii_tolower(*text) == 't' ? "true" : "false");
    } else {
        g_autofree char *quoted = is_typed && is_json_number(text) ? NULL : json_format("%s", text);
        g_string_append(out, quoted ?: text);
    }
}

static bool spend(struct yaml_reader *reader, size_t bytes, GError **error)
{
    if (bytes > reader->room)
        return fail(error, ERROR_TOO_LARGE, "its aliases make it too large");
    reader->room -= bytes;
    return true;
}

static bool read_alias(struct yaml_reader *reader, struct fy_token *anchor, GString *out,
                       GError **error)
{
    g_autofree char *name = token_text(anchor);
    const char *text = g_hash_table_lookup(reader->anchors, name);
    if (!text)
        return fail(error, ERROR_BAD_JSON, "the alias *%.80s has no whole anchor before it", name);
    g_string_append(out, text);
    return spend(reader, strlen(text), error);
}

static void append_comma(GString *out)
{
    if (out->len > 0 && !strchr("[{", out->str[out->len - 1]))
        g_string_append_c(out, ',');
}

/* Reads the next node. At the end of the collection, sets *is_end and reads nothing. */
static bool read_next(struct yaml_reader *reader, GString *out, int depth, bool is_key,
                      bool *is_end, GError **error)
{
    struct fy_event *event = next_event(reader, error);
    if (!event)
        return false;
    *is_end = event->type == FYET_MAPPING_END || event->type == FYET_SEQUENCE_END;
    bool is_read = true;
    if (!*is_end && (out->len == 0 || out->str[out->len - 1] != ':'))
        append_comma(out);
    if (is_key && event->type == FYET_SCALAR)
        append_scalar(out, &event->scalar, true);
    else if (!*is_end)
        is_read = read_node(reader, event, out, depth, error);
    fy_parser_event_free(reader->parser, event);
    return is_read;
}

static bool read_sequence(struct yaml_reader *reader, GString *out, int depth, GError **error)
{
    g_string_append_c(out, '[');
    for (bool is_end = false; !is_end;)
        if (!read_next(reader, out, depth, false, &is_end, error))
            return false;
    g_string_append_c(out, ']');
    return true;
}

/* Ends the mapping that began at `start` with the members of `sources` that it lacks. */
static bool end_with_merges(struct yaml_reader *reader, GString *out, size_t start,
                            GString *sources, GError **error)
{
    g_string_append_printf(g_string_prepend(sources, "["), "]");
    g_autoptr(yyjson_doc) own = json_parse(out->str + start, out->len - start, error);
    g_autoptr(yyjson_doc) merged = own ? json_parse(sources->str, sources->len, error) : NULL;
    if (!merged || !spend(reader, out->len - start + sources->len, error))
        return false;

    g_autoptr(GPtrArray) mappings = g_ptr_array_new();
    g_ptr_array_add(mappings, yyjson_doc_get_root(own));
    json_each_item(source, yyjson_doc_get_root(merged)) {
        g_ptr_array_add(mappings, source);
        json_each_item(item, source)
            g_ptr_array_add(mappings, item);
    }

    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *whole = yyjson_mut_obj(doc);
    for (guint i = 0; i < mappings->len; i++)
        json_each_member(key, value, mappings->pdata[i])
            if (g_hash_table_add(keys, (char *)key))
                json_add(doc, whole, "{%s: %v}", key, value);
    g_autofree char *text = json_write_built(whole);
    g_string_append(g_string_truncate(out, start), text);
    return true;
}

static bool read_mapping(struct yaml_reader *reader, GString *out, int depth, GError **error)
{
    size_t start = out->len;
    g_autoptr(GString) sources = g_string_new(NULL);
    g_string_append_c(out, '{');
    for (bool is_end = false;;) {
        size_t before = out->len;
        if (!read_next(reader, out, depth, true, &is_end, error))
            return false;
        if (is_end)
            break;
        bool is_merge = g_str_equal(out->str + before + (out->str[before] == ','), "\"<<\"");
        if (is_merge)
            g_string_truncate(out, before);
        else
            g_string_append_c(out, ':');
        if (!read_next(reader, is_merge ? sources : out, depth, false, &is_end, error))
            return false;
    }
    g_string_append_c(out, '}');
    return sources->len == 0 || end_with_merges(reader, out, start, sources, error);
}

static bool read_node(struct yaml_reader *reader, struct fy_event *event, GString *out, int depth,
                      GError **error)
{
    if (depth == MAX_DEPTH)
        return fail(error, ERROR_TOO_LARGE, "it is nested more than %d deep", MAX_DEPTH);
    size_t start = out->len;
    struct fy_token *anchor = NULL;
    bool is_read = true;
    switch (event->type) {
    case FYET_SCALAR:
        anchor = event->scalar.anchor;
        append_scalar(out, &event->scalar, false);
        break;
    case FYET_SEQUENCE_START:
        anchor = event->sequence_start.anchor;
        is_read = read_sequence(reader, out, depth + 1, error);
        break;
    case FYET_MAPPING_START:
        anchor = event->mapping_start.anchor;
        is_read = read_mapping(reader, out, depth + 1, error);
        break;
    case FYET_ALIAS:
        return read_alias(reader, event->alias.anchor, out, error);
    case FYET_STREAM_START:
    case FYET_DOCUMENT_START:
        return read_next(reader, out, depth, false, &(bool){false}, error);
    default:
        return fail(error, ERROR_BAD_JSON, "it is empty");
    }
    if (!is_read || !anchor)
        return is_read;
    g_hash_table_insert(reader->anchors, token_text(anchor), g_strdup(out->str + start));
    return spend(reader, out->len - start, error);
}

yyjson_doc *yaml_parse(const char *text, size_t length, GError **error)
{
    struct fy_diag_cfg quiet;
    fy_diag_cfg_default(&quiet);
    quiet.fp = NULL;
    struct fy_diag *diag = fy_diag_create(&quiet);
    fy_diag_set_collect_errors(diag, true);
    struct fy_parse_cfg settings = {
        .flags = FYPCF_QUIET | FYPCF_JSON_NONE | FYPCF_SLOPPY_FLOW_INDENTATION, .diag = diag};

    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct yaml_reader reader = {fy_parser_create(&settings), diag, anchors,
                                 MAX_GROWTH * length + GROWTH_ALLOWANCE_BYTES};
    fy_parser_set_string(reader.parser, text, length);
    g_autoptr(GString) json = g_string_new(NULL);
    bool is_read = read_next(&reader, json, 0, false, &(bool){false}, error);
    fy_parser_destroy(reader.parser);
    fy_diag_destroy(diag);

    yyjson_doc *doc = is_read ? json_parse(json->str, json->len, NULL) : NULL;
    if (is_read && !doc)
        fail(error, ERROR_BAD_JSON, "one of its keys is not text");
    return doc;
}
