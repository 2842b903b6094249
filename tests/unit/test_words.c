#include "base/words.h"
#include "check.h"

static void splits_text_into_words(void **state)
{
    static const char *const cases[][2] = {
        {"getUserNames()", "get user names getusernames "},
        {"__init__ MAX_LEN a__b", "init max len maxlen a b ab "},
        {"HTTPServer URLs utf8Text 3D", "http server httpserver urls utf8 text utf8text 3d "},
        {"Café Cafe\u0301 ＡＢＣ ΟΔΟΣ οδος", "cafe cafe abc οδοσ οδοσ "},
        {"数据库x 字", "数 据 数据 库 据库 x 字 "},
        {"bad\xff"
         "byte\xe2\x82",
         "bad byte "},
        {"Z\\u00fcrich\\u003cb \\u6570\\u636e \\u12", "zurich b 数 据 数据 u12 "},
        {"a\\nsecond C:\\temp", "a n second nsecond c t emp temp "},
        {"\033[1;31merror\033[0m", "error "},
        {" _ -- ", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) found = g_string_new(NULL);
        each_word(word, cases[i][0], strlen(cases[i][0]))
            g_string_append_printf(found, "%s ", word->text);
        assert_string_equal(found->str, cases[i][1]);
    }
}

static void stems_as_porter_does(void **state)
{
    static const char *const cases[][2] = {
        {"caresses ponies cats", "caress poni cat"},
        {"feed agreed bled hopping falling filing", "feed agre bled hop fall file"},
        {"happy sky relational generalizations", "happi sky relat gener"},
        {"adoption opinion controlling possibility", "adopt opinion control possibl"},
        {"utf8s naïvely", "utf8s naiv"},
        {"how to open the files", "open file"},
        {"to be", "to be"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) stems = words_stems(cases[i][0]);
        g_autofree char *joined = g_strjoinv(" ", stems);
        assert_string_equal(joined, cases[i][1]);
    }
}

static void any_bytes_give_valid_words(void **state)
{
    static const char *const pieces[] = {"a",
                                         "Z",
                                         "_",
                                         "9",
                                         " ",
                                         "é",
                                         "ﬃ",
                                         "㍿",
                                         "数",
                                         "ก",
                                         "\u0301",
                                         "\xff",
                                         "\xe6",
                                         "\\",
                                         "\\u00",
                                         "e9",
                                         "\033[",
                                         "n",
                                         "yyyyyyyyyyyyyyyyyyyyyyyyyyyyyyying"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int n = g_rand_int_range(random, 0, 40); n > 0; n--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autofree char *exact = g_memdup2(text->str, text->len);
        each_word(word, exact, text->len) {
            word_stem(word);
            assert_true(word->start < word->end && word->end <= text->len);
            assert_int_equal(strlen(word->text), word->length);
            assert_true(word->length <= WORD_MAX_BYTES && g_utf8_validate(word->text, -1, NULL));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_text_into_words),
        cmocka_unit_test(stems_as_porter_does),
        cmocka_unit_test(any_bytes_give_valid_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
