#include "broker/schema.h"

enum {
    MAX_REF_CHAIN = 16
};

void schema_scope_clear(struct schema_scope *scope)
{
    g_clear_pointer(&scope->shared, g_hash_table_unref);
}

static yyjson_val *shared_schema(struct schema_scope *scope, const char *ref)
{
    yyjson_doc *doc = scope->shared ? g_hash_table_lookup(scope->shared, ref) : NULL;
    if (!doc && scope->catalog && (doc = catalog_shared(scope->catalog, ref))) {
        if (!scope->shared)
            scope->shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                  (GDestroyNotify)yyjson_doc_free);
        g_hash_table_insert(scope->shared, g_strdup(ref), doc);
    }
    return yyjson_doc_get_root(doc);
}

yyjson_val *schema_target(struct schema_scope *scope, yyjson_val *schema)
{
    const char *ref = json_string(schema, "$ref");
    if (!ref || ref[0] != '#')
        return NULL;
    yyjson_val *shared = shared_schema(scope, ref);
    if (shared)
        return shared;

    /* A ref is a URI, but not every author escapes it as one. */
    g_autofree char *pointer = g_uri_unescape_string(ref + 1, NULL);
    return yyjson_ptr_get(scope->root, pointer) ?: yyjson_ptr_get(scope->root, ref + 1);
}

yyjson_val *schema_resolve(struct schema_scope *scope, yyjson_val *schema)
{
    for (int links = 0; json_string(schema, "$ref"); links++)
        schema = links < MAX_REF_CHAIN ? schema_target(scope, schema) : NULL;
    return schema;
}

yyjson_val *schema_keyword(struct schema_scope *scope, yyjson_val *schema, const char *name)
{
    return yyjson_obj_get(schema, name) ?: yyjson_obj_get(schema_resolve(scope, schema), name);
}

bool schema_lists(yyjson_val *schema, const char *keyword, const char *text)
{
    yyjson_val *value = yyjson_obj_get(schema, keyword);
    json_each_item(item, value)
        if (yyjson_equals_str(item, text))
            return true;
    return yyjson_equals_str(value, text);
}

bool schema_is_nullable(yyjson_val *schema)
{
    return json_flag(schema, "nullable") || json_flag(schema, "x-nullable");
}

bool schema_is_file(yyjson_val *schema)
{
    return schema_lists(schema, "type", "file") || schema_lists(schema, "format", "binary") ||
           (json_string(schema, "contentMediaType") && !json_string(schema, "contentEncoding") &&
            !schema_lists(schema, "contentMediaType", "application/json"));
}

yyjson_val *schema_wrapped_result(yyjson_val *schema)
{
    yyjson_val *members = yyjson_obj_get(schema, "properties");
    return yyjson_obj_size(members) == 1 ? yyjson_obj_get(members, "result") : NULL;
}
