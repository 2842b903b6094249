#include "policy/safe_display.h"

#include "base/escape.h"

enum {
    MAX_STACKED_MARKS = 3 /* more accents than this would spill over the lines around */
};

/* Letters, marks and symbols by category, which all the same draw nothing. */
static bool is_blank(gunichar c)
{
    static const gunichar ranges[][2] = {
        {0x034f, 0x034f}, {0x115f, 0x1160}, {0x17b4, 0x17b5}, {0x180b, 0x180f},   {0x2800, 0x2800},
        {0x3164, 0x3164}, {0xfe00, 0xfe0f}, {0xffa0, 0xffa0}, {0xe0000, 0xe0fff},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
        if (c >= ranges[i][0] && c <= ranges[i][1])
            return true;
    return false;
}

static void append_text(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    int marks = 0;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        marks = g_unichar_ismark(c) ? marks + 1 : 0;
        bool is_visible = g_unichar_isgraph(c) && !g_unichar_isspace(c) && !is_blank(c);
        if (c == ' ' || (is_visible && marks <= MAX_STACKED_MARKS))
            g_string_append_unichar(out, c);
        else
            escape_character(out, c);
    }
}

char *safe_display_text(const char *text)
{
    GString *out = g_string_new(NULL);
    append_text(out, text);
    return g_string_free(out, FALSE);
}

static void append_compact(GString *out, yyjson_val *value)
{
    g_autofree char *text = json_write(value);
    append_text(out, text ? text : "null");
}

char *safe_display_json(yyjson_val *value)
{
    GString *out = g_string_new(NULL);
    if (!yyjson_is_ctn(value) || yyjson_get_len(value) == 0) {
        append_compact(out, value);
        return g_string_free(out, FALSE);
    }
    json_each_item(item, value)
        append_compact(g_string_append(out, out->len ? ",\n  " : "[\n  "), item);

    /* By the keys as values, since one may hold a NUL. */
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        append_compact(g_string_append(out, out->len ? ",\n  " : "{\n  "), key);
        append_compact(g_string_append(out, ": "), yyjson_obj_iter_get_val(key));
    }
    return g_string_free(g_string_append(out, yyjson_is_obj(value) ? "\n}" : "\n]"), FALSE);
}
