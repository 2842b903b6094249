#include "signature/docstring.h"

#include "base/text.h"

enum {
    MAX_DOCSTRING_BYTES = 20000
};

static bool is_heading(const char *line)
{
    static const char *const headings[] = {"args:", "arguments:", "parameters:", NULL};
    g_autofree char *text = g_strstrip(g_ascii_strdown(line, -1));
    return g_strv_contains(headings, text);
}

static size_t indent_of(const char *line)
{
    return strspn(line, " \t");
}

/* For "name: text", "- name (type): text" or ":param name: text" that is about an argument with no
 * description, its schema; else NULL. A type can say more than the schema does, so it is kept. */
static yyjson_mut_val *read_entry(const char *line, yyjson_mut_val *properties, GString *text)
{
    const char *name = line + strspn(line, " \t-*");
    name += g_str_has_prefix(name, ":param ") ? strlen(":param ") : 0;
    const char *rest = name + strcspn(name, " :");
    yyjson_mut_val *schema = yyjson_mut_obj_getn(properties, name, rest - name);
    if (!yyjson_mut_is_obj(schema) || yyjson_mut_obj_get(schema, "description") ||
        !(*rest == ':' || (g_str_has_prefix(rest, " (") && strstr(rest, "):"))))
        return NULL;
    g_string_assign(text, rest + 1);
    return schema;
}

/* Returns the lines that are left. An entry runs on while its lines are indented further. */
static GString *move_entries(char **lines, yyjson_mut_doc *doc, yyjson_mut_val *properties,
                             bool *has_moved)
{
    GString *left = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    const char *heading = NULL; /* kept only if something is left under it */
    bool is_listing = false;
    for (const char *line; (line = *lines++);) {
        bool may_be_entry = is_listing || g_str_has_prefix(line + indent_of(line), ":param ");
        yyjson_mut_val *schema = may_be_entry ? read_entry(line, properties, text) : NULL;
        if (schema) {
            for (; *lines && indent_of(*lines) > indent_of(line); lines++)
                g_string_append(text, *lines);
            json_add(doc, schema, "{description: %s}", text->str);
            *has_moved = true;
        } else if (is_heading(line)) {
            heading = line;
            is_listing = true;
        } else {
            g_autofree char *bare = g_strstrip(g_strdup(line));
            is_listing &= *bare && !g_str_has_suffix(bare, ":");
            if (heading && is_listing)
                text_append_line(left, "%s", g_steal_pointer(&heading));
            text_append_line(left, "%s", line);
        }
    }
    return left;
}

yyjson_doc *docstring_spread(yyjson_val *definition)
{
    const char *docstring = json_string(definition, "description");
    if (!docstring || !strchr(docstring, '\n') || strlen(docstring) > MAX_DOCSTRING_BYTES)
        return NULL;
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *copy = yyjson_val_mut_copy(doc, definition);
    yyjson_mut_val *properties =
        yyjson_mut_obj_get(yyjson_mut_obj_get(copy, "inputSchema"), "properties");

    g_auto(GStrv) lines = g_strsplit(docstring, "\n", -1);
    bool has_moved = false;
    g_autoptr(GString) left = move_entries(lines, doc, properties, &has_moved);
    yyjson_mut_set_str(yyjson_mut_obj_get(copy, "description"), left->str);
    return has_moved ? yyjson_mut_val_imut_copy(copy, NULL) : NULL;
}
