#include "check.h"
#include "search/matcher.h"
#include "search/passage.h"

#define PICK(random, choices) (choices)[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))]

static void check_passages(const GString *text, enum passage_format format)
{
    g_autofree char *exact = g_memdup2(text->str, text->len);
    struct passages passages = {exact, text->len, format};
    size_t covered = 0;
    for (const struct passage *passage; (passage = passages_next(&passages));) {
        assert_true(passage->start <= covered && passage->start + passage->length > covered);
        assert_true(passage->length <= PASSAGE_MAX_BYTES);
        assert_true(g_utf8_validate_len(exact + passage->start, passage->length, NULL));
        covered = passage->start + passage->length;
        g_free(passage_place(exact, text->len, format, covered - 1));
    }
    assert_int_equal(covered, text->len);
}

static void passages_cover_any_text(void **state)
{
    static const char *const pieces[] = {"\n",    "\n\n", "# h\n", "```\n", "~~~", "===\n",
                                         "word ", "é",    "数",    "\"",    "\\",  ",",
                                         "{",     "}",    "[",     "]"};
    static const int repeats[] = {1, 1, 1, 1, 1, 2, 3, 40, 700, 3000};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 600; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int n = g_rand_int_range(random, 0, 30); n > 0; n--) {
            const char *piece = PICK(random, pieces);
            for (int i = PICK(random, repeats); i > 0; i--)
                g_string_append(text, piece);
        }
        check_passages(text, round % 3);
    }
}

static void only_one_json_value_is_json(void **state)
{
    static const char *const json[] = {"{}", " [\n{\"a\": 1},\n{}\n]\n"};
    static const char *const other[] = {"", "{", "{}\n{}\n", "[INFO] a [b]\n[INFO] c [d]"};
    for (size_t i = 0; i < G_N_ELEMENTS(json); i++)
        assert_int_equal(passage_format_of(json[i], strlen(json[i]), true), PASSAGE_JSON);
    for (size_t i = 0; i < G_N_ELEMENTS(other); i++)
        assert_int_equal(passage_format_of(other[i], strlen(other[i]), false), PASSAGE_LINES);
}

/* As the index would count it. */
static int count_slowly(const GString *text, const char *stem)
{
    int count = 0;
    each_word(word, text->str, text->len) {
        word_stem(word);
        count += g_str_equal(word->text, stem);
    }
    return count;
}

static void the_matcher_misses_no_word(void **state)
{
    static const char *const starts[] = {"a",    "hop", "poss", "Fil", "happ", "rel", "CAF",
                                         "café", "Éta", "дом",  "Дом", "数",   "x9",  "ｆil"};
    static const char *const endings[] = {"",   "",    "e",       "y",    "ies",     "ing",
                                          "ed", "ble", "ibility", "_ing", "ational", "Ing"};
    static const char *const gaps[] = {" ",   "\n",      "_",       "",         ".",   "✓",
                                       "\\n", "\\u00e9", "\\u003c", "\033[31m", "\xff"};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int found = 0;
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int n = 0; n < 40; n++)
            g_string_append_printf(text, "%s%s%s", PICK(random, starts), PICK(random, endings),
                                   PICK(random, gaps));
        g_autofree char *typed = g_strconcat(PICK(random, starts), PICK(random, endings), NULL);
        g_autoptr(Query) query = query_new(typed);
        if (query->terms[0].words->len > 1)
            continue;

        struct matches matches = {0};
        g_autofree struct matcher *matcher = matcher_new(query);
        g_autofree char *exact = g_memdup2(text->str, text->len);
        matcher_count(matcher, exact, text->len, &matches);
        assert_int_equal(matches.counts[0],
                         count_slowly(text, query_term_spelling(query->terms)->stem.text));
        found += matches.counts[0];
    }
    assert_true(found > 500);
}

static void any_one_edit_is_forgiven(void **state)
{
    static const char *const words[] = {"error", "socket", "timeout", "connection", "segments"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        const char *word = words[i];
        for (int at = 0; word[at + 1]; at++) {
            g_autofree char *typos = g_strdup_printf(
                "%.*s%s %.*sq%s %.*sq%s %.*s%c%c%s", at, word, word + at + 1, at, word, word + at,
                at, word, word + at + 1, at, word, word[at + 1], word[at], word + at + 2);
            g_autoptr(Query) query = query_new(typos);
            assert_true(query_forgive(query, (gint64[QUERY_MAX_TERMS]){0}));
            for (int term = 0; !query->terms[term].is_bonus; term++) {
                struct query alone = {{query->terms[term]}, 1};
                g_autofree struct matcher *matcher = matcher_new(&alone);
                assert_true(matcher_count(matcher, word, strlen(word), &(struct matches){0}));
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passages_cover_any_text),
        cmocka_unit_test(only_one_json_value_is_json),
        cmocka_unit_test(the_matcher_misses_no_word),
        cmocka_unit_test(any_one_edit_is_forgiven),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
