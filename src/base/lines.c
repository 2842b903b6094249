#include "base/lines.h"

#include "base/text.h"
#include "platform/fd.h"

struct line_reader {
    int fd;
    const struct cancel *cancel;
    GError *error;
    gint64 stop;
    gint64 number; /* of the line at `at` */
    bool in_line;  /* part of that line has been given out */
    bool ended;    /* the buffer holds the last of the file */

    gint64 offset; /* of the buffer in the file */
    size_t at, filled;
    char buffer[LINES_PIECE + LINES_PADDING];
};

struct line_reader *lines_new(int fd, gint64 offset, const struct cancel *cancel)
{
    struct line_reader *reader = g_new0(struct line_reader, 1);
    reader->fd = fd;
    reader->cancel = cancel;
    reader->stop = G_MAXINT64;
    reader->number = 1;
    reader->offset = offset;
    return reader;
}

void lines_free(struct line_reader *reader)
{
    if (!reader)
        return;
    g_clear_error(&reader->error);
    g_free(reader);
}

void lines_stop_at(struct line_reader *reader, gint64 offset)
{
    reader->stop = offset;
}

bool lines_check(const struct line_reader *reader, GError **error)
{
    if (reader->error)
        g_propagate_error(error, g_error_copy(reader->error));
    return !reader->error;
}

/* Moves what is unread to the front and fills the rest. False if nothing more can come in. */
static bool refill(struct line_reader *reader)
{
    size_t kept = reader->filled - reader->at;
    if (reader->ended || kept == LINES_PIECE)
        return false;
    memmove(reader->buffer, reader->buffer + reader->at, kept);
    reader->offset += reader->at;
    reader->at = 0;

    gint64 from = reader->offset + kept;
    size_t room = LINES_PIECE - kept;
    ssize_t got = -1;
    if (cancel_check(reader->cancel, &reader->error)) {
        size_t wanted = CLAMP(reader->stop - from, 0, (gint64)room);
        got = fd_read_at(reader->fd, reader->buffer + kept, wanted, from);
        if (got < 0)
            fail_errno(&reader->error, ERROR_STORE_ERROR, "cannot read the stored text");
    }
    reader->filled = got < 0 ? 0 : kept + got;
    reader->ended = got < (ssize_t)room;
    return got > 0;
}

/* Gives out the bytes up to and with `newline`; if that is NULL, all there are. */
static bool take(struct line_reader *reader, const char *newline, struct line *line)
{
    const char *text = reader->buffer + reader->at;
    *line = (struct line){
        .text = text,
        .length = newline ? (size_t)(newline + 1 - text) : reader->filled - reader->at,
        .offset = reader->offset + reader->at,
        .number = reader->number,
        .is_rest = reader->in_line,
        .is_cut = !newline && !reader->ended,
    };
    if (line->is_cut) {
        line->length = text_cut(text, line->length, line->length - 1);
        reader->at += text_cut(text, line->length, line->length - LINES_OVERLAP);
    } else {
        reader->at += line->length;
    }
    reader->in_line = line->is_cut;
    return line->length > 0;
}

static const char *find_newline(const struct line_reader *reader, bool last)
{
    const char *from = reader->buffer + reader->at;
    size_t length = reader->filled - reader->at;
    return last ? memrchr(from, '\n', length) : memchr(from, '\n', length);
}

bool lines_next(struct line_reader *reader, struct line *line)
{
    const char *newline = find_newline(reader, false);
    if (!newline && refill(reader))
        newline = find_newline(reader, false);
    if (!take(reader, newline, line))
        return false;
    if (newline) {
        line->length -= 1 + (newline > line->text && newline[-1] == '\r');
        reader->number++;
    }
    return true;
}

bool lines_next_block(struct line_reader *reader, struct line *block)
{
    refill(reader);
    if (!take(reader, find_newline(reader, true), block))
        return false;
    reader->number += lines_count(block->text, block->length);
    return true;
}

gint64 lines_number(const struct line_reader *reader)
{
    return reader->number;
}

bool lines_end_in_cr(const char *text)
{
    const char *end = text + strcspn(text, "\r\n");
    char next = end[strspn(end, "\r")];
    return *end == '\r' && next != '\n' && next != '\0';
}

void lines_mend(GString *text)
{
    if (!lines_end_in_cr(text->str))
        return;
    for (char *at = text->str; at < text->str + text->len; at++)
        if (at[0] == '\r' && at[1] != '\n')
            *at = '\n';
}

size_t lines_count(const char *bytes, size_t length)
{
    /* A fixed, short inner loop is what compilers turn into vector code at -O2. */
    enum {
        STRIDE = 128
    };
    size_t count = 0;
    for (; length >= STRIDE; bytes += STRIDE, length -= STRIDE) {
        guint8 found = 0;
        for (int i = 0; i < STRIDE; i++)
            found += bytes[i] == '\n';
        count += found;
    }
    while (length-- > 0)
        count += bytes[length] == '\n';
    return count;
}
