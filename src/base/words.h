/* Words, as everything that searches sees them.
 *
 *     each_word(word, "getUserNames: Café 数据", length)
 *         get, user, names, getusernames*, cafe, 数, 据, 数据*         (* is_compound)
 *
 * Case and Latin accents are folded. An identifier gives its parts and then itself, without its
 * underscores. In a script that is written without spaces, each character is a word and each pair
 * of neighbours a compound. JSON's \u escapes are read. Colour codes, and bytes that are not UTF-8,
 * separate words. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    WORD_MAX_BYTES = 64, /* a longer word is cut */

    /* Of the way that words and stems are made. An index of another is made again. Raise
     * CATALOG_VERSION with it. */
    WORDS_VERSION = 2,
};

struct word {
    char text[WORD_MAX_BYTES + 1]; /* folded */
    size_t length;
    size_t start, end; /* where it is in the input */
    bool is_compound;  /* it covers the words just before it */
    bool is_unspaced;  /* in a script that is written without spaces */
};

/* Start with {.text = text, .length = length}. */
struct words {
    const char *text;
    size_t length;

    size_t at;
    struct word word;
    struct word compound; /* being gathered */
    int part_count;
    bool is_compound_due;
};

/* NULL at the end. The word lasts until the next call, and the caller may change it. */
struct word *words_next(struct words *words);

#define each_word(name, bytes, count)                                                              \
    for (struct words name##_at = {.text = (bytes), .length = (count)}, *name##_once = &name##_at; \
         name##_once; name##_once = NULL)                                                          \
        for (struct word * name; (name = words_next(&name##_at));)

/* Reduces an English word to its stem by Porter's algorithm: "connections" becomes "connect".
 * Leaves alone a word with anything but the letters a to z. */
void word_stem(struct word *word);

/* Whether a word, not yet stemmed, says too little to search for: "the", "of", "how". */
bool word_is_stop(const struct word *word);

/* The stems of a text's words, in order, with compounds and repeats. Stop words are left out,
 * unless there is nothing else. Never NULL. */
GStrv words_stems(const char *text);
