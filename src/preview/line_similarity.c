/* A line's hash is the sum of a value for each run of three characters. Runs inside numbers are
 * worth nothing and a sum ignores position, so numbers of any length drop out, with two table
 * look-ups a byte and no branch. */
#include "preview/line_similarity.h"

#include <stdbool.h>

enum symbol {
    OTHER, /* the letters follow, from 1 to 26 */
    ZERO = 27,
    DIGIT,
    SYMBOL_BITS = 5,
    SYMBOL_MASK = (1 << SYMBOL_BITS) - 1,
    TRIPLES = 1 << 3 * SYMBOL_BITS,
};

static const char *const keywords[LINE_SIMILARITY_KEYWORDS] = {
    "error", "fail",   "fatal",  "except", "panic",  "assert", "traceb", "abort",
    "fault", "critic", "denied", "refus",  "cannot", "killed", "undefi", "warn",
};

static guint8 symbols[256];

/* The low half is the value. The high half has a bit for each keyword that starts with the triple,
 * and above those a bit for each that ends with it. */
static guint64 triples[TRIPLES];

static unsigned letter(unsigned symbol)
{
    return symbol < ZERO ? symbol : OTHER;
}

static bool is_telling(unsigned symbol)
{
    return letter(symbol) > 'f' - 'a' + 1 && symbol != 'x' - 'a' + 1;
}

static guint32 triple_value(unsigned a, unsigned b, unsigned c)
{
    bool is_lone_zero = a == OTHER && b == ZERO && c == OTHER;
    bool is_in_word = letter(b) && (is_telling(a) || is_telling(b) || is_telling(c));
    if (!is_lone_zero && !is_in_word)
        return 0;
    guint64 mixed = (letter(a) << 16 | b << 8 | letter(c)) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

static unsigned triple_at(const char *text)
{
    const guchar *bytes = (const guchar *)text;
    return (symbols[bytes[0]] << SYMBOL_BITS | symbols[bytes[1]]) << SYMBOL_BITS |
           symbols[bytes[2]];
}

static void fill_tables(void)
{
    for (int byte = 0; byte < 256; byte++) {
        symbols[byte] = g_ascii_isalpha(byte)                  ? g_ascii_tolower(byte) - 'a' + 1
                        : byte >= 0x80                         ? 'g' - 'a' + 1 + byte % 17
                        : byte == '0'                          ? ZERO
                        : g_ascii_isdigit(byte) || byte == '.' ? DIGIT
                                                               : OTHER;
    }
    for (unsigned i = 0; i < TRIPLES; i++)
        triples[i] =
            triple_value(i >> 2 * SYMBOL_BITS, i >> SYMBOL_BITS & SYMBOL_MASK, i & SYMBOL_MASK);
    for (int i = 0; i < LINE_SIMILARITY_KEYWORDS; i++) {
        triples[triple_at(keywords[i])] |= 1ULL << (32 + i);
        triples[triple_at(keywords[i] + strlen(keywords[i]) - 3)] |= 1ULL << (48 + i);
    }
}

struct line_similarity line_similarity_of(const char *text, size_t length)
{
    static gsize filled;
    if (g_once_init_enter(&filled)) {
        fill_tables();
        g_once_init_leave(&filled, 1);
    }

    guint64 sum = 0, seen = 0;
    unsigned window = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < length; i++) {
        window = window << SYMBOL_BITS | symbols[(guchar)text[i]];
        sum += triples[window % TRIPLES];
        seen |= triples[window % TRIPLES];
    }
    sum += triples[(window << SYMBOL_BITS) % TRIPLES];
    return (struct line_similarity){sum, seen >> 32 & seen >> 48};
}
