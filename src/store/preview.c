#include "store/preview.h"

#include "base/fd.h"
#include "base/text.h"
#include "store/lines.h"

char *preview_make(int fd, const struct preview_options *options, GError **error)
{
    gint64 lines = 0, bytes = 0;
    g_autoptr(LineReader) reader = lines_open(fd, 0, options->cancel);
    for (struct line line; lines_next(reader, &line);) {
        lines = line.number;
        bytes = line.offset + line.length;
    }
    if (!lines_check(reader, error))
        return NULL;

    g_autoptr(GString) ending = g_string_new(options->status);
    if (options->source)
        text_append_line(ending, "ctx_search({\"source\":\"%s\",\"lines\":\"1-100\"})",
                         options->source);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "[%s, %" G_GINT64_FORMAT " lines; the end]\n", text_size(bytes).text, lines);

    gint64 room = MAX((gint64)(options->max_bytes - out->len - ending->len) - 1, 0);
    gint64 from = MAX(options->start, bytes - room);
    g_autofree char *tail = g_malloc(room + 1);
    ssize_t got = options->is_binary ? 0 : fd_read_at(fd, tail, room, from);
    size_t limit = out->len + room;
    text_append_safe(out, tail, MAX(got, 0));
    g_string_truncate(out, text_cut(out->str, out->len, limit));
    text_append_line(out, "%s", ending->str);
    return g_string_free(out, FALSE);
}
