/* Cuts text into passages, the units that a search ranks: Markdown by heading with code blocks
 * whole, JSON between its outermost values, and the rest by lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    PASSAGE_USUAL_BYTES = 1024,
    PASSAGE_MAX_BYTES = 8191,
};

enum passage_format {
    PASSAGE_LINES,
    PASSAGE_MARKDOWN,
    PASSAGE_JSON,
};

struct passage {
    size_t start, length;
    size_t heading_start, heading_length; /* of the Markdown section that it is in, if any */
};

/* Start with {.text = text, .length = length, .format = format}. */
struct passages {
    const char *text;
    size_t length;
    enum passage_format format;

    size_t at;
    struct passage passage;
    char fence; /* the character of the code fence that is open, else 0 */
    size_t fence_length;
    bool in_string;
};

/* NULL at the end. Passages cover the text in order. They overlap a little where a long line is
 * cut, so that a phrase lies whole in one of them. */
const struct passage *passages_next(struct passages *passages);

/* JSON if the text looks like one JSON value; else Markdown if `is_prose`; else lines. */
enum passage_format passage_format_of(const char *text, size_t length, bool is_prose);

/* Where an offset is: "Install > Linux" or "$.users[12].email". NULL if there is nothing to say. */
char *passage_place(const char *text, size_t length, enum passage_format format, size_t offset);
