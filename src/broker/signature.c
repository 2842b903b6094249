/* A signature is a statement, so that it both compiles and shows the call as a script makes it:
 *
 *     // Lists the issues of a repository.
 *     tools.github.list_issues as (args: {repo: string}) => Promise<{title: string}[]>;
 *
 * One that needs named types is a block with them, so that its names meet no other's. */
#include "broker/signature.h"

#include "base/text.h"
#include "broker/comment.h"
#include "broker/notation.h"

/* Each is tried in turn until one fits. Arguments outlast results, which a script can print. */
static const struct level {
    size_t prose_bytes;
    struct notation_limits input, output;
} levels[] = {
    {8000, {8, 300, 200, 2000, 2000}, {6, 200, 40, 200, 100}},
    {3000, {8, 300, 200, 600, 300}, {3, 120, 20, 0, 0}},
    {1500, {5, 150, 60, 300, 150}, {2, 120, 12, 0, 0}},
    {600, {4, 60, 30, 160, 100}, {2, 60, 8, 0, 0}}, /* the first for a brief one */
    {400, {4, 60, 20, 120, 60}, {2, 40, 6, 0, 0}},
    {300, {3, 60, 20, 100, 60}, {1, 40, 6, 0, 0}},
    {240, {3, 40, 12, 60, 0}, {1, 24, 4, 0, 0}},
    {160, {2, 40, 8, 0, 0}, {1, 12, 4, 0, 0}},
    {120, {2, 12, 6, 0, 0}, {0, 0, 2, 0, 0}},
    {80, {1, 4, 2, 0, 0}, {0, 0, 2, 0, 0}},
};

enum {
    FIRST_BRIEF_LEVEL = 3,
    MAX_PATH_BYTES = 300,
};

struct subject {
    const struct catalog_tool *tool;
    yyjson_val *definition;
    const char *remark;
    struct schema_scope input, output;
    yyjson_val *result; /* its schema */
    bool is_observed;
};

static void append_step(GString *out, const char *name, bool is_first)
{
    g_autofree char *quoted = catalog_is_identifier(name) ? NULL : json_format("[%s]", name);
    g_string_append_printf(out, "%s%s", quoted || is_first ? "" : ".", quoted ?: name);
}

void signature_append_name(GString *out, const struct catalog_tool *tool)
{
    g_autofree char *server = catalog_make_identifier(tool->server);
    append_step(out, *server && catalog_names_match(server, tool->server) ? server : tool->server,
                true);
    append_step(out, tool->identifier, false);
}

/* Returns false if the description was cut. */
static bool append_comment(GString *out, const struct subject *subject, size_t prose_bytes)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (subject->remark)
        g_string_append_printf(line, "[%s] ", subject->remark);
    yyjson_val *http = yyjson_obj_get(subject->definition, "http");
    if (subject->tool->is_operation) {
        g_string_append_printf(line, "%s ", json_string(http, "method"));
        comment_append_prose(line, json_string(http, "path"), MAX_PATH_BYTES);
        g_string_append_c(line, ' ');
    }
    const char *prose = json_string(subject->definition, "description");
    bool is_whole = comment_append_prose(line, prose ?: json_string(subject->definition, "title"),
                                         prose_bytes);
    if (*g_strchomp(line->str))
        g_string_append_printf(out, "// %s\n", line->str);
    return is_whole;
}

static void append_head(GString *out, const struct catalog_tool *tool)
{
    g_autoptr(GString) name = g_string_new(NULL);
    signature_append_name(name, tool);
    g_string_append_printf(out, "tools%s%s as ", name->str[0] == '[' ? "" : ".", name->str);
}

static void append_parameters(GString *out, yyjson_val *schema, const char *type)
{
    yyjson_val *others = yyjson_obj_get(schema, "additionalProperties");
    bool is_bare = g_str_equal(type, "object") || g_str_equal(type, "unknown");
    bool is_joined = json_string(schema, "$ref") || yyjson_obj_get(schema, "allOf") ||
                     yyjson_obj_get(schema, "anyOf") || yyjson_obj_get(schema, "oneOf");
    bool is_required = is_joined || yyjson_arr_size(yyjson_obj_get(schema, "required")) > 0;
    if (is_bare && !is_required && (!others || yyjson_is_false(others)))
        g_string_append(out, "()");
    else
        g_string_append_printf(out, "(args%s: %s)", is_required ? "" : "?", type);
}

/* NULL if it was lopsided. */
static GString *write_at(struct subject *subject, const struct level *level, bool *is_whole)
{
    g_autoptr(GString) aliases = g_string_new(NULL);
    struct notation notation = {aliases, schema_takes_files(subject->definition)};
    g_autofree char *input = notation_write(&notation, &subject->input, subject->input.root,
                                            NOTATION_INPUT, &level->input);
    g_autofree char *output = notation_write(&notation, &subject->output, subject->result,
                                             NOTATION_OUTPUT, &level->output);
    if (notation.is_lopsided)
        return NULL;

    GString *text = g_string_new(aliases->len ? "{\n" : "");
    *is_whole = append_comment(text, subject, level->prose_bytes) && !notation.is_cut;
    append_head(text, subject->tool);
    append_parameters(text, subject->input.root, input);
    g_string_append_printf(text, " => Promise<%s>;%s\n", output,
                           subject->is_observed ? " // result as observed so far" : "");
    if (aliases->len)
        g_string_append_printf(text, "%s}\n", aliases->str);
    return text;
}

static bool append_fitted(GString *out, struct subject *subject, size_t first, size_t max_bytes)
{
    for (size_t i = first; i < G_N_ELEMENTS(levels); i++) {
        bool is_whole = false;
        g_autoptr(GString) text = write_at(subject, &levels[i], &is_whole);
        if (text && text->len <= max_bytes) {
            g_string_append(out, text->str);
            return is_whole;
        }
    }

    g_autoptr(GString) least = g_string_new(NULL);
    append_comment(least, subject, 0);
    append_head(least, subject->tool);
    g_string_append(least, "(args: object) => Promise<unknown>;\n");
    if (least->len <= max_bytes)
        g_string_append(out, least->str);
    return false;
}

bool signature_append(GString *out, const struct catalog_tool *tool, enum signature_detail detail,
                      const char *remark, yyjson_val *observed, size_t max_bytes)
{
    g_autoptr(yyjson_doc) doc = catalog_definition(tool);
    yyjson_val *definition = yyjson_doc_get_root(doc);
    yyjson_val *output = yyjson_obj_get(definition, "outputSchema");
    struct subject subject = {
        .tool = tool,
        .definition = definition,
        .remark = remark,
        .input = {tool->catalog, yyjson_obj_get(definition, "inputSchema")},
        .output = {tool->catalog, output},
        .result = observed ?: tool->wraps_result ? schema_wrapped_result(output) : output,
        .is_observed = observed != NULL,
    };
    bool is_whole =
        append_fitted(out, &subject, detail == SIGNATURE_FULL ? 0 : FIRST_BRIEF_LEVEL, max_bytes);
    schema_scope_clear(&subject.input);
    schema_scope_clear(&subject.output);
    return is_whole;
}
