/* M. F. Porter, "An algorithm for suffix stripping" (1980), with his later "bli" and "logi". */
#include "base/words.h"

struct rule {
    char suffix[8];
    char replacement[5];
    guint8 length;
};

/* In each table the first rule that fits is the only one tried. */
/* clang-format off */
#define RULE(suffix, replacement) {suffix, replacement, sizeof(suffix) - 1}

static const struct rule plurals[] = {
    RULE("sses", "ss"), RULE("ies", "i"), RULE("ss", "ss"), RULE("s", ""), {""},
};

static const struct rule double_suffixes[] = {
    RULE("ational", "ate"), RULE("tional", "tion"), RULE("enci", "ence"),   RULE("anci", "ance"),
    RULE("izer", "ize"),    RULE("bli", "ble"),     RULE("alli", "al"),     RULE("entli", "ent"),
    RULE("eli", "e"),       RULE("ousli", "ous"),   RULE("ization", "ize"), RULE("ation", "ate"),
    RULE("ator", "ate"),    RULE("alism", "al"),    RULE("iveness", "ive"), RULE("fulness", "ful"),
    RULE("ousness", "ous"), RULE("aliti", "al"),    RULE("iviti", "ive"),   RULE("biliti", "ble"),
    RULE("logi", "log"),    {""},
};

static const struct rule outer_suffixes[] = {
    RULE("icate", "ic"), RULE("ative", ""), RULE("alize", "al"), RULE("iciti", "ic"),
    RULE("ical", "ic"),  RULE("ful", ""),   RULE("ness", ""),    {""},
};

static const struct rule inner_suffixes[] = {
    RULE("al", ""),   RULE("ance", ""), RULE("ence", ""), RULE("er", ""),    RULE("ic", ""),
    RULE("able", ""), RULE("ible", ""), RULE("ant", ""),  RULE("ement", ""), RULE("ment", ""),
    RULE("ent", ""),  RULE("ou", ""),   RULE("ism", ""),  RULE("ate", ""),   RULE("iti", ""),
    RULE("ous", ""),  RULE("ive", ""),  RULE("ize", ""),  {""},
};
/* clang-format on */

static bool is_vowel(const char *text, size_t at)
{
    char letter = text[at];
    if (letter == 'y')
        return at > 0 && !is_vowel(text, at - 1);
    return letter == 'a' || letter == 'e' || letter == 'i' || letter == 'o' || letter == 'u';
}

/* Porter's m: how often a vowel is followed by a consonant. */
static int measure(const char *text, size_t length)
{
    int count = 0;
    for (size_t at = 1; at < length; at++)
        count += !is_vowel(text, at) && is_vowel(text, at - 1);
    return count;
}

static bool has_vowel(const char *text, size_t length)
{
    for (size_t at = 0; at < length; at++)
        if (is_vowel(text, at))
            return true;
    return false;
}

/* One short syllable, such as "hop" or "fil", which takes a final e. */
static bool is_short(const char *text, size_t length)
{
    return length >= 3 && !is_vowel(text, length - 3) && is_vowel(text, length - 2) &&
           !is_vowel(text, length - 1) && !strchr("wxy", text[length - 1]) &&
           measure(text, length) == 1;
}

static inline bool ends_in(const struct word *word, const char *suffix, size_t length)
{
    return word->length > length && word->text[word->length - 1] == suffix[length - 1] &&
           memcmp(word->text + word->length - length, suffix, length) == 0;
}
#define ENDS_IN(word, suffix) ends_in(word, suffix, sizeof(suffix) - 1)

static void apply(struct word *word, const struct rule *rule, int min_measure)
{
    while (rule->length && !ends_in(word, rule->suffix, rule->length))
        rule++;
    size_t kept = word->length - rule->length;
    if (rule->length && measure(word->text, kept) >= min_measure)
        word->length = g_stpcpy(word->text + kept, rule->replacement) - word->text;
}

static void strip_participle(struct word *word)
{
    char *text = word->text;
    if (ENDS_IN(word, "eed")) {
        word->length -= measure(text, word->length - 3) > 0;
        return;
    }
    size_t kept = word->length - (ENDS_IN(word, "ed") ? 2 : ENDS_IN(word, "ing") ? 3 : 0);
    if (kept == word->length || !has_vowel(text, kept))
        return;

    word->length = kept;
    bool is_doubled = kept >= 2 && text[kept - 1] == text[kept - 2] && !is_vowel(text, kept - 1);
    if (is_doubled)
        word->length -= !strchr("lsz", text[kept - 1]);
    else if (ENDS_IN(word, "at") || ENDS_IN(word, "bl") || ENDS_IN(word, "iz") ||
             is_short(text, kept))
        text[word->length++] = 'e';
}

void word_stem(struct word *word)
{
    char *text = word->text;
    for (size_t at = 0; at < word->length; at++)
        if (text[at] < 'a' || text[at] > 'z')
            return;
    if (word->length < 3)
        return;

    apply(word, plurals, 0);
    strip_participle(word);
    if (ENDS_IN(word, "y") && has_vowel(text, word->length - 1))
        text[word->length - 1] = 'i';
    apply(word, double_suffixes, 1);
    apply(word, outer_suffixes, 1);
    if (ENDS_IN(word, "sion") || ENDS_IN(word, "tion"))
        word->length -= measure(text, word->length - 3) > 1 ? 3 : 0;
    else
        apply(word, inner_suffixes, 2);

    size_t last = word->length - 1;
    if (text[last] == 'e' && measure(text, last) > 0 && !is_short(text, last))
        word->length--;
    if (ENDS_IN(word, "ll") && measure(text, word->length) > 1)
        word->length--;
    text[word->length] = '\0';
}
