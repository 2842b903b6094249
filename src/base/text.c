#include "base/text.h"

#include <uv.h>

enum {
    LONGEST_NAME = 128 /* that text_distance() looks at */
};

size_t text_cut(const char *text, size_t length, size_t max_bytes)
{
    if (length <= max_bytes)
        return length;
    size_t end = max_bytes;
    while (end > 0 && max_bytes - end < 3 && (text[end] & 0xc0) == 0x80)
        end--;
    return end;
}

void text_shorten(GString *text, size_t max_bytes)
{
    if (text->len <= max_bytes)
        return;
    const char *mark = max_bytes < strlen("…") ? "" : "…";
    g_string_truncate(text, text_cut(text->str, text->len, max_bytes - strlen(mark)));
    g_string_append(text, mark);
}

size_t text_bom_bytes(const char *text)
{
    return g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0;
}

bool text_is_utf8(const char *bytes, size_t length)
{
    for (const char *end = bytes + length; !g_utf8_validate_len(bytes, end - bytes, &bytes);
         bytes++)
        if (*bytes)
            return false;
    return true;
}

static bool is_control(guchar byte)
{
    return (byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f;
}

size_t text_append_safe(GString *out, const char *bytes, size_t length)
{
    size_t bad = 0;
    for (const char *end = bytes + length; bytes < end; bytes++) {
        const char *valid_end;
        g_utf8_validate_len(bytes, end - bytes, &valid_end);
        for (; bytes < valid_end; bytes++) {
            if (is_control(*bytes))
                g_string_append_unichar(out, *bytes == 0x7f ? 0x2421 : 0x2400 + *bytes);
            else
                g_string_append_c(out, *bytes);
        }
        if (bytes == end)
            break;
        g_string_append(out, *bytes ? "\uFFFD" : "\u2400");
        bad += *bytes != '\0';
    }
    return bad;
}

char *text_excerpt(const char *text, size_t max_bytes)
{
    GString *safe = g_string_new(NULL);
    text_append_safe(safe, text, strnlen(text, max_bytes + 4));
    g_strdelimit(safe->str, "\n\t", ' ');
    text_shorten(safe, max_bytes);
    return g_string_free(safe, FALSE);
}

void text_append_line(GString *out, const char *format, ...)
{
    if (out->len > 0 && out->str[out->len - 1] != '\n')
        g_string_append_c(out, '\n');
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(out, format, args);
    va_end(args);
}

void text_append_once(GString *out, const char *line, size_t max_bytes)
{
    if (out->len < max_bytes && !strstr(out->str, line))
        text_append_line(out, "%s", line);
}

static struct text_figure figure(double value, int decimals, const char *unit)
{
    struct text_figure made;
    g_snprintf(made.text, sizeof made.text, "%.*f %s", decimals, value, unit);
    return made;
}

struct text_figure text_size(gint64 bytes)
{
    return bytes < 1000        ? figure(bytes, 0, "B")
           : bytes < 999950    ? figure(bytes / 1e3, 1, "KB")
           : bytes < 999950000 ? figure(bytes / 1e6, 1, "MB")
                               : figure(bytes / 1e9, 1, "GB");
}

struct text_figure text_duration(gint64 ms)
{
    return ms < 1000        ? figure(ms, 0, "ms")
           : ms < 120000    ? figure(ms / 1e3, ms < 10000, "s")
           : ms < 7200000   ? figure(ms / 6e4, 0, "min")
           : ms < 172800000 ? figure(ms / 36e5, 0, "h")
                            : figure(ms / 864e5, 0, "d");
}

const char *text_plural(gint64 count)
{
    return count == 1 ? "" : "s";
}

static bool same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

int text_distance(const char *a, const char *b)
{
    int a_length = strnlen(a, LONGEST_NAME);
    int b_length = strnlen(b, LONGEST_NAME);
    int rows[3][LONGEST_NAME + 1] = {{0}};

    for (int i = 0; i <= a_length; i++) {
        int *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(row[j], above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void text_nearest_offer(struct text_nearest *nearest, const char *candidate)
{
    int distance = text_distance(nearest->wanted, candidate);
    int longer = MAX(strnlen(nearest->wanted, LONGEST_NAME), strnlen(candidate, LONGEST_NAME));
    if (distance * 2 <= longer && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

char *text_random_token(void)
{
    unsigned long long bits[2];
    if (uv_random(NULL, NULL, bits, sizeof bits, 0, NULL) < 0)
        g_error("the system gave no random bytes");
    return g_strdup_printf("%016llx%016llx", bits[0], bits[1]);
}

bool text_matches_any(const char *const *patterns, const char *text)
{
    each_string(pattern, patterns) {
        bool may_match = *pattern == *text || *pattern == '*' || *pattern == '?';
        if (may_match && g_pattern_match_simple(pattern, text))
            return true;
    }
    return false;
}

void text_list_take(GStrv *list, char *item)
{
    size_t count = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = item;
    (*list)[count + 1] = NULL;
}
