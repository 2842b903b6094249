#include "run/source_map.h"

#include "base/json.h"
#include "base/text.h"

static const char map_marker[] = "//# sourceMappingURL=data:application/json;base64,";

enum {
    MAX_INDENT = 80,
    MAX_LINES = 1 << 23,
};

/* The fields of a segment of "mappings". Each is written as its change since the last segment. */
enum {
    COLUMN,
    SOURCE,
    SOURCE_LINE,
    SOURCE_COLUMN,
    NAME,
    FIELDS
};

static int base64_digit(char c)
{
    static const char alphabet[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/";
    const char *at = c ? strchr(alphabet, c) : NULL;
    return at ? at - alphabet : -1;
}

/* Five bits to a digit, lowest first; the sixth says that more follow, and the lowest is the sign.
 */
static gint64 read_number(const char **at)
{
    guint64 bits = 0;
    int digit = 32;
    for (int shift = 0; shift < 35 && digit & 32 && (digit = base64_digit(**at)) >= 0; shift += 5) {
        bits |= (guint64)(digit & 31) << shift;
        ++*at;
    }
    return bits & 1 ? -(gint64)(bits >> 1) : (gint64)(bits >> 1);
}

/* False at the end of the first line's segments. */
static bool read_segment(const char **at, gint64 fields[FIELDS])
{
    *at += **at == ',';
    int count = 0;
    while (count < FIELDS && base64_digit(**at) >= 0)
        fields[count++] += read_number(at);
    return count > 0;
}

static bool is_word_byte(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$';
}

/* A line must not end after these words, so the break goes before them. */
static const char *break_point(const char *start, const char *at)
{
    static const char *const words[] = {"return",   "throw", "yield", "yield*", "break",
                                        "continue", "async", "using", NULL};
    const char *end = at - (at > start && at[-1] == ' ');
    each_string(word, words) {
        if ((size_t)(end - start) < strlen(word))
            continue;
        const char *word_start = end - strlen(word);
        if (g_str_has_prefix(word_start, word) &&
            (word_start == start || !is_word_byte(word_start[-1])))
            return break_point(start, word_start);
    }
    return at;
}

static char *relayout(const char *code, const char *end, const char *mappings)
{
    GString *out = g_string_new(NULL);
    const char *copied = code, *at = code;
    gint64 fields[FIELDS] = {0}, column = 0, line = 0;
    while (read_segment(&mappings, fields) && fields[SOURCE_LINE] < MAX_LINES) {
        /* Columns count UTF-16 units, of which a character of four bytes takes two. */
        for (; column < fields[COLUMN] && at < end; at = MIN(g_utf8_next_char(at), end))
            column += (guchar)*at >= 0xf0 ? 2 : 1;
        if (fields[SOURCE_LINE] <= line || g_str_has_prefix(at, "=>"))
            continue;

        const char *point = break_point(copied, at);
        g_string_append_len(out, copied, point - copied);
        copied = point;
        for (; line < fields[SOURCE_LINE]; line++)
            g_string_append_c(out, '\n');
        g_string_append_printf(out, "%*s", (int)CLAMP(fields[SOURCE_COLUMN], 0, MAX_INDENT), "");
    }
    return g_string_free(g_string_append_len(out, copied, end - copied), FALSE);
}

char *source_map_relayout(const char *compiled)
{
    const char *marker = g_strrstr(compiled, map_marker);
    if (!marker)
        return NULL;
    size_t length;
    g_autofree char *json = (char *)g_base64_decode(marker + strlen(map_marker), &length);
    g_autoptr(yyjson_doc) map = json_parse(json, length, NULL);
    const char *mappings = json_string(yyjson_doc_get_root(map), "mappings");
    return mappings ? relayout(compiled, marker, mappings) : NULL;
}
