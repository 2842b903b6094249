#include "base/escape.h"

#include <stdbool.h>

enum {
    ZERO_WIDTH_NON_JOINER = 0x200c,
    ZERO_WIDTH_JOINER = 0x200d,
};

/* What g_utf8_get_char_validated() gives in place of a character. */
#define MALFORMED ((gunichar)-1)
#define UNFINISHED ((gunichar)-2)

void escape_character(GString *out, gunichar c)
{
    if (c > 0xffff)
        g_string_append_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
    else
        g_string_append_printf(out, "\\u%04x", c);
}

static bool is_harmless(gunichar c)
{
    switch (g_unichar_type(c)) {
    case G_UNICODE_CONTROL:
        return c == '\n' || c == '\t';
    case G_UNICODE_FORMAT: /* Persian, the scripts of India and emoji are spelt with these two */
        return c == ZERO_WIDTH_NON_JOINER || c == ZERO_WIDTH_JOINER;
    case G_UNICODE_LINE_SEPARATOR:
    case G_UNICODE_PARAGRAPH_SEPARATOR:
        return false;
    default:
        return true;
    }
}

size_t escape_for_terminal(GString *out, const char *bytes, size_t length)
{
    const char *at = bytes, *end = bytes + length;
    while (at < end) {
        gunichar c = *at ? g_utf8_get_char_validated(at, end - at) : 0;
        /* GLib also calls a character unfinished when a NUL cuts it short. */
        if (c == UNFINISHED && !memchr(at, '\0', MIN(end - at, g_utf8_next_char(at) - at)))
            break;
        if (c == MALFORMED || c == UNFINISHED) {
            g_string_append(out, "\uFFFD");
            at++;
            continue;
        }
        at = g_utf8_next_char(at);
        if (is_harmless(c) || (c == '\r' && at < end && *at == '\n'))
            g_string_append_unichar(out, c);
        else
            escape_character(out, c);
    }
    return at - bytes;
}
