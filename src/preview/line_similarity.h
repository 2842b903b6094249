/* Tells near-repeated lines from new ones, quickly enough to be asked of every line. */
#pragma once

#include <glib.h>

enum {
    LINE_SIMILARITY_KEYWORDS = 16
};

struct line_similarity {
    /* The same for lines that differ only in numbers, hexadecimal ids, case, spacing and
     * punctuation. A lone 0 does count, as "0 failed" is unlike "3 failed". It is 0 for a line that
     * has no words. */
    guint32 hash;
    /* Bit n is set if the line may hold the nth of the plainest words for failure. */
    guint16 keywords;
};

struct line_similarity line_similarity_of(const char *text, size_t length);
