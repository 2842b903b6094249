/* Reads a file line by line, in constant memory and without moving its descriptor. Blocks.
 *
 *     g_autoptr(LineReader) reader = lines_new(fd, 0, cancel);
 *     for (struct line line; lines_next(reader, &line);)
 *         ...
 *     return lines_check(reader, error);
 */
#pragma once

#include "base/cancel.h"

enum {
    /* A longer line comes in pieces, which begin and end on whole characters. Each piece repeats
     * the last LINES_OVERLAP bytes of the one before, so whatever is shorter lies whole in one. */
    LINES_PIECE = 128 * 1024,
    LINES_OVERLAP = 1024,
    /* This many bytes may be read past the end of a line, by code that takes several at once. */
    LINES_PADDING = 64,
};

struct line {
    const char *text; /* valid until the next line is read; not NUL-terminated */
    size_t length;    /* without the LF or CRLF */
    gint64 offset;    /* of `text` in the file */
    gint64 number;    /* 1 for the first that was read; the pieces of a line share it */
    bool is_rest;     /* a piece other than the line's first */
    bool is_cut;      /* a piece other than its last */
};

struct line_reader *lines_new(int fd, gint64 offset, const struct cancel *cancel);
void lines_free(struct line_reader *reader);
typedef struct line_reader LineReader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineReader, lines_free)

/* Takes the file to end at `offset`. Call it before reading. */
void lines_stop_at(struct line_reader *reader, gint64 offset);

/* False at the end, and after a failure or a cancellation, which lines_check() reports. */
bool lines_next(struct line_reader *reader, struct line *line);
bool lines_check(const struct line_reader *reader, GError **error);

/* The same, but gives as many whole lines as are at hand, with their line ends; `number` is that
 * of the first. For code that is quicker looking through many lines at once. */
bool lines_next_block(struct line_reader *reader, struct line *block);

/* The number of the line that the reader has reached: one more than the LFs it has passed. */
gint64 lines_number(const struct line_reader *reader);

/* Whether the first line of a string ends in a lone CR, as on an old Mac. If so, lines_mend() turns
 * each lone CR into LF, which is the only line end that the rest of this header knows. */
bool lines_end_in_cr(const char *text);
void lines_mend(GString *text);

/* The number of LFs among the bytes. */
size_t lines_count(const char *bytes, size_t length);
