#include "base/words.h"

#include <stdlib.h>

enum kind {
    OTHER,
    UNDERSCORE,
    DIGIT,
    LOWER, /* and letters that have no case */
    UPPER,
    MARK,
    UNSPACED,
};

struct character {
    gunichar code;
    guint16 kind;
    guint16 length;
};

static const guint8 ascii_kinds[128] = {
    ['_'] = UNDERSCORE, ['0' ... '9'] = DIGIT, ['a' ... 'z'] = LOWER, ['A' ... 'Z'] = UPPER};

static bool is_unspaced(gunichar code)
{
    switch (code < 0xe00 ? G_UNICODE_SCRIPT_COMMON : g_unichar_get_script(code)) {
    case G_UNICODE_SCRIPT_HAN:
    case G_UNICODE_SCRIPT_HIRAGANA:
    case G_UNICODE_SCRIPT_KATAKANA:
    case G_UNICODE_SCRIPT_HANGUL: /* has spaces, but none before a word's particles */
    case G_UNICODE_SCRIPT_THAI:
    case G_UNICODE_SCRIPT_LAO:
    case G_UNICODE_SCRIPT_KHMER:
    case G_UNICODE_SCRIPT_MYANMAR:
    case G_UNICODE_SCRIPT_TIBETAN:
        return true;
    default:
        return code == u'ー';
    }
}

static struct character classify(gunichar code, size_t length)
{
    bool is_mark = g_unichar_ismark(code);
    enum kind kind = !is_mark && !g_unichar_isalnum(code) ? OTHER
                     : is_unspaced(code)                  ? UNSPACED
                     : is_mark                            ? MARK
                     : g_unichar_isupper(code)            ? UPPER
                     : g_unichar_isdigit(code)            ? DIGIT
                                                          : LOWER;
    return (struct character){code, kind, length};
}

static const struct character separator = {.kind = OTHER, .length = 1};

static struct character wide_character(const char *text, size_t length)
{
    gunichar code = g_utf8_get_char_validated(text, length);
    return code >= (gunichar)-2 ? separator : classify(code, g_utf8_next_char(text) - text);
}

static struct character json_escape(const char *text, size_t length)
{
    const size_t escape_length = sizeof "\\u00e9" - 1;
    if (length < escape_length || text[1] != 'u')
        return separator;
    gunichar code = 0;
    for (size_t at = 2; at < escape_length; at++) {
        if (!g_ascii_isxdigit(text[at]))
            return separator;
        code = code * 16 + g_ascii_xdigit_value(text[at]);
    }
    return classify(code, escape_length);
}

static struct character colour_code(const char *text, size_t length)
{
    size_t at = 2, limit = MIN(length, 32);
    while (at < limit && (g_ascii_isdigit(text[at]) || text[at] == ';'))
        at++;
    bool is_whole = at < limit && text[1] == '[' && g_ascii_isalpha(text[at]);
    return is_whole ? (struct character){.kind = OTHER, .length = at + 1} : separator;
}

static inline struct character character_at(const struct words *words, size_t at)
{
    guchar byte = at < words->length ? words->text[at] : 0;
    if (byte < 0x80 && byte != '\\' && byte != '\033')
        return (struct character){byte, ascii_kinds[byte], 1};
    return (byte == '\\'     ? json_escape
            : byte == '\033' ? colour_code
                             : wide_character)(words->text + at, words->length - at);
}

static void append_wide(struct word *word, struct character character)
{
    gunichar codes[G_UNICHAR_MAX_DECOMPOSITION_LENGTH] = {character.code};
    size_t count = 1;
    if (character.kind != UNSPACED)
        count = g_unichar_fully_decompose(character.code, TRUE, codes, G_N_ELEMENTS(codes));
    for (size_t i = 0; i < count && word->length + 4 <= WORD_MAX_BYTES; i++) {
        gunichar code = codes[i] == u'ς' ? u'σ' : g_unichar_tolower(codes[i]);
        bool is_accent = code >= 0x300 && code < 0x370;
        if (!is_accent && (g_unichar_isalnum(code) || g_unichar_ismark(code)))
            word->length += g_unichar_to_utf8(code, word->text + word->length);
    }
}

static inline void append(struct word *word, struct character character)
{
    if (character.length > 1)
        append_wide(word, character);
    else if (word->length < WORD_MAX_BYTES)
        word->text[word->length++] = character.code | 0x20; /* digits have that bit already */
}

/* Whether a capital starts a new part: getName, HTTPServer and utf8Text, but not URLs or 3D. */
static bool starts_part(const struct words *words, struct character capital, bool follows_lower)
{
    if (follows_lower)
        return true;
    size_t after = words->at + capital.length;
    struct character next = character_at(words, after);
    return next.kind == LOWER && (next.code != 's' || character_at(words, after + 1).kind == LOWER);
}

static void read_part(struct words *words, struct character character)
{
    bool has_lower = false;
    do {
        has_lower |= character.kind == LOWER;
        append(&words->word, character);
        words->at += character.length;
        character = character_at(words, words->at);
    } while (character.kind == UPPER ? !starts_part(words, character, has_lower)
                                     : character.kind >= DIGIT && character.kind != UNSPACED);
}

/* "\\ntest" is a newline and a word in JSON, but one name in a Windows path. As a part of its own,
 * the letter lets both be found. */
static bool may_be_escape(const struct words *words, struct character first)
{
    return words->at > 0 && words->text[words->at - 1] == '\\' &&
           (first.code == 'n' || first.code == 'r' || first.code == 't');
}

static bool has_next_part(const struct words *words)
{
    size_t at = words->at;
    while (at < words->length && words->text[at] == '_')
        at++;
    enum kind kind = character_at(words, at).kind;
    return kind == DIGIT || kind == LOWER || kind == UPPER;
}

static void extend_compound(struct words *words)
{
    struct word *compound = &words->compound, *part = &words->word;
    if (words->part_count++ == 0) {
        *compound = *part;
        compound->is_compound = true;
    } else {
        if (compound->length + part->length <= WORD_MAX_BYTES) {
            memcpy(compound->text + compound->length, part->text, part->length + 1);
            compound->length += part->length;
        }
        compound->end = part->end;
    }
}

static struct word *take_compound(struct words *words)
{
    size_t last_start = words->word.start;
    words->word = words->compound;
    words->is_compound_due = false;
    words->part_count = 0;

    /* Pairs overlap: the second character of one is the first of the next. */
    if (words->word.is_unspaced && character_at(words, words->at).kind == UNSPACED) {
        struct word *pair = &words->compound;
        size_t first_length = g_utf8_next_char(pair->text) - pair->text;
        pair->start = last_start;
        pair->length -= first_length;
        memmove(pair->text, pair->text + first_length, pair->length + 1);
        words->part_count = 1;
    }
    return &words->word;
}

struct word *words_next(struct words *words)
{
    if (words->is_compound_due)
        return take_compound(words);

    struct character first;
    while ((first = character_at(words, words->at)).kind <= UNDERSCORE || first.kind == MARK) {
        if (words->at >= words->length)
            return NULL;
        words->at += first.length;
    }

    struct word *word = &words->word;
    word->length = 0;
    word->start = words->at;
    word->is_compound = false;
    word->is_unspaced = first.kind == UNSPACED;
    if (word->is_unspaced || may_be_escape(words, first)) {
        append(word, first);
        words->at += first.length;
    } else {
        read_part(words, first);
    }
    word->text[word->length] = '\0';
    word->end = words->at;

    bool goes_on =
        word->is_unspaced ? character_at(words, words->at).kind == UNSPACED : has_next_part(words);
    if (goes_on || words->part_count > 0)
        extend_compound(words);
    words->is_compound_due = words->part_count > 1 && (!goes_on || word->is_unspaced);
    return word;
}

static int compare_with_row(const void *text, const void *row)
{
    return strcmp(text, row);
}

bool word_is_stop(const struct word *word)
{
    static const char sorted[][6] = {
        "a",    "about", "am",   "an",    "and",   "any",  "are",  "as",    "at",    "be",
        "been", "but",   "by",   "can",   "could", "did",  "do",   "does",  "for",   "from",
        "had",  "has",   "have", "how",   "i",     "if",   "in",   "into",  "is",    "it",
        "its",  "me",    "my",   "of",    "on",    "or",   "our",  "s",     "so",    "some",
        "t",    "than",  "that", "the",   "their", "them", "then", "there", "these", "they",
        "this", "to",    "was",  "we",    "were",  "what", "when", "where", "which", "who",
        "why",  "will",  "with", "would", "you",   "your"};
    return bsearch(word->text, sorted, G_N_ELEMENTS(sorted), sizeof *sorted, compare_with_row);
}

GStrv words_stems(const char *text)
{
    g_autoptr(GStrvBuilder) stems = g_strv_builder_new();
    g_autoptr(GStrvBuilder) stops = g_strv_builder_new();
    bool has_stems = false;
    each_word(word, text, strlen(text)) {
        bool is_stop = word_is_stop(word);
        has_stems |= !is_stop;
        word_stem(word);
        g_strv_builder_add(is_stop ? stops : stems, word->text);
    }
    return g_strv_builder_end(has_stems ? stems : stops);
}
