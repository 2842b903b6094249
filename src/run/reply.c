#include "run/reply.h"

#include "base/text.h"

/* Safe text of max_bytes in all, which says how much went. */
static GString *bound(const char *bytes, size_t length, size_t max_bytes)
{
    GString *text = g_string_sized_new(length);
    text_append_safe(text, bytes, length);
    if (text->len <= max_bytes)
        return text;
    size_t kept = text_cut(text->str, text->len, max_bytes - strlen("\n… 999.9 MB left out"));
    size_t lost = text->len - kept;
    text_append_line(g_string_truncate(text, kept), "… %s left out", text_size(lost).text);
    return text;
}

char *reply_status(const GString *notes, const struct limits *limits)
{
    GString *status = bound(notes->str, notes->len, limits->preview_bytes / 2);
    return g_strchomp(g_string_free(status, FALSE));
}

GString *reply_compose(const char *text, size_t length, const GString *notes,
                       const struct limits *limits)
{
    GString *composed = bound(text, length, limits->reply_bytes);
    g_autofree char *status = reply_status(notes, limits);
    if (*status)
        text_append_line(composed, "%s", status);
    return composed;
}
