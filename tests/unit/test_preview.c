#include "check.h"

#include "platform/fd.h"
#include "preview/failure_clue.h"
#include "preview/line_similarity.h"
#include "preview/preview.h"

static char *preview_of(const char *text, size_t length, struct preview_options options)
{
    auto_fd int fd = fd_from_bytes(text, length);
    const char *mark = memmem(text, length, "\n[stderr]\n", strlen("\n[stderr]\n"));
    options.stderr_start = mark ? mark + 1 - text : -1;
    options.max_bytes = options.max_bytes ? options.max_bytes : 4096;
    options.source = "r7";
    char *preview = preview_make(fd, &options, NULL);
    assert_non_null(preview);
    return preview;
}

static void assert_holds(const char *text, const char *wanted, bool holds)
{
    if ((strstr(text, wanted) != NULL) != holds)
        print_error("%s \"%s\" in:\n%s\n", holds ? "no" : "unwanted", wanted, text);
    assert_int_equal(strstr(text, wanted) != NULL, holds);
}

static void lines_that_differ_in_numbers_are_alike(void **state)
{
    static const struct {
        const char *a, *b;
        bool alike;
    } cases[] = {
        {"took 5ms for item 7", "took 1200ms for item 123456", true},
        {"commit 3fa9be0c done", "commit 77aabbd1 done", true},
        {"at 0x7ffe1 in main", "at 0xff in main", true},
        {"test login ok", "test logout ok", false},
        {"Failures: 0, Errors: 2", "Failures: 3, Errors: 2", false},
        {"任务完成", "任务失败", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(line_similarity_of(cases[i].a, strlen(cases[i].a)).hash ==
                             line_similarity_of(cases[i].b, strlen(cases[i].b)).hash,
                         cases[i].alike);
}

static void clues_are_words_of_failure_in_earnest(void **state)
{
    static const struct {
        const char *line;
        bool is_strong;
        enum clue_verdict verdict;
    } cases[] = {
        {"a.c:3:1: error: expected ';'", true},
        {"java.io.IOException: closed", true},
        {"not ok 3 - adds", true},
        {"  ✖ adds (2ms)", true},
        {"3 failed, 10 passed", true, CLUE_TALLY},
        {"Tests run: 4, Failures: 0, Errors: 0", false},
        {"0 errors", false},
        {"cc -Werror -c src/error.c", false},
        {"ok 4 - throws an error on bad input", false},
        {"  ✓ fails politely", false},
        {"process exited with code 2", false, CLUE_BAD_EXIT},
        {"exit status 0", false, CLUE_GOOD_EXIT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct failure_clue clue = failure_clue_in(cases[i].line, strlen(cases[i].line));
        assert_string_equal(clue.strength >= 0.45 ? cases[i].line : "",
                            cases[i].is_strong ? cases[i].line : "");
        assert_int_equal(clue.verdict, cases[i].verdict);
    }
}

static void formats_are_recognised_and_summed_up(void **state)
{
    static const struct {
        const char *text, *wanted;
    } cases[] = {
        {"[1, 2.5e3, null]", "shape: [3 × number|null]\nsample: [1,2.5e3,…]"},
        {"\uFEFF{\r\n \"a b\": {}, \"c\": [[], [true]]\r\n}\r\n",
         "{\"a b\": {}, c: [2 × [0-1 × boolean]]}"},
        {"{\"a\":\"x\\\"]\"}\n{\"b\":NaN}\n", "2 records]\nshape: {a?: string, b?: number}"},
        {"{\"a\": 1", "1 line; 1 shown"},
        {"[1] started\n[2] started\n", "2 lines; 2 shown"},
        {"{\"a\": 1}\ndone\n", "2 lines; 2 shown"},
        {"id,note\n1,\"a\nb\"\n2,\"c,d\"\n3,e\n\n", "2 columns, a header and 3 rows]\n1: id,note"},
        {"\uFEFFid;note\r\n1;a\r\n2;b\r\n3;c\r\n4;d",
         "semicolons, 30 B, 2 columns, a header and 4 rows"},
        {"id\tnote\n1\t5\" nail\n", "2 lines; 2 shown"},
        {"job 1, done\njob 2, done\njob 3, done\njob 4, done\n", "4 lines"},
        {"--- a.sql\t2026\n+++ b.sql\t2026\n@@ -1,2 +1 @@\n--- a comment\n x\n", "1 file, +0 -1"},
        {"diff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1,2 "
         "@@\n+a\n+b\n",
         "\n1: n +2 -0 new"},
        {"--- FAIL: TestAdd\nFAIL\n", "2 lines; 2 shown"},
        {"", "0 lines"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *preview =
            preview_of(cases[i].text, strlen(cases[i].text), (struct preview_options){0});
        assert_holds(preview, cases[i].wanted, true);
    }
}

static void an_intent_matches_words_in_their_forms(void **state)
{
    static const struct {
        const char *intent, *line;
        bool matches;
    } cases[] = {
        {"the failing connections", "Connection lost", true},
        {"failures", "3 FAILED", true},
        {"retries", "will retry", true},
        {"exception", "an IOException", true},
        {"user name", "getUserId()", true},
        {"404", "status=404", true},
        {"404", "took 14040 ms", false},
        {"cat", "concatenate a category", false},
        {"数据库", "连接数据库失败", true},
        {"ошибка", "Ошибка сети", true},
        {"=>", "a => b", true},
        {"what is the port", "the cat is out", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *preview = preview_of(cases[i].line, strlen(cases[i].line),
                                              (struct preview_options){.intent = cases[i].intent});
        assert_holds(preview, "no line matches", !cases[i].matches);
    }
}

static void lines_keep_their_numbers_after_a_start(void **state)
{
    const char *text = "one\ntwo\nthree\nfour\n";
    g_autofree char *preview = preview_of(text, strlen(text), (struct preview_options){.start = 8});
    assert_holds(preview, "]\n3: three\n4: four\n", true);
}

static GString *random_text(GRand *dice)
{
    static const char *const openings[] = {"",        "", "[", "{\"a\":[", "a,b\n1,2\n3,4\n5,6\n",
                                           "diff x\n"};
    static const char *const pieces[] = {
        "\n",
        "\n",
        "\r\n",
        " ",
        "error",
        "word",
        "Needle",
        "😀",
        "é",
        "\xff",
        "\xe2",
        "\t",
        "12",
        "0",
        ",",
        "\"",
        "[",
        "]",
        "{",
        "}",
        "\\",
        "--- a\n",
        "@@ -1 +1 @@\n",
        "+",
        "\n[stderr]\n",
        "exit 1",
        "",
    };
    GString *text = g_string_new(openings[g_rand_int_range(dice, 0, G_N_ELEMENTS(openings))]);
    for (int count = g_rand_int_range(dice, 0, 1 << g_rand_int_range(dice, 1, 10)); count > 0;
         count--) {
        const char *piece = pieces[g_rand_int_range(dice, 0, G_N_ELEMENTS(pieces))];
        for (int times = g_rand_int_range(dice, 0, 30) ? 1 : 700; times > 0; times--)
            g_string_append_len(text, piece, MAX(strlen(piece), 1));
    }
    return text;
}

static void any_text_gets_a_valid_preview_within_its_limit(void **state)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(6);
    for (int round = 0; round < 600; round++) {
        g_autoptr(GString) text = random_text(dice);
        struct preview_options options = {
            .max_bytes = g_rand_int_range(dice, 256, round % 2 ? 600 : 5000),
            .intent = round % 3 ? NULL : "needle 12",
            .status = "exit 3",
            .failed = g_rand_boolean(dice),
            .start = round % 5 ? 0 : g_rand_int_range(dice, 0, text->len + 1),
        };
        g_autofree char *preview = preview_of(text->str, text->len, options);
        assert_in_range(strlen(preview), 1, options.max_bytes);
        assert_true(g_utf8_validate(preview, -1, NULL));
        assert_holds(preview, "\nexit 3\nctx_search({\"source\":\"r7\",", true);
    }
}

static void every_line_shown_has_its_true_number(void **state)
{
    static const char *const words[] = {"ok", "quiet", "error:", "needle", "warning", "\n"};
    g_autoptr(GRand) dice = g_rand_new_with_seed(7);
    g_autoptr(GRegex) numbered = g_regex_new("^(\\d+): <(\\d+)>", G_REGEX_MULTILINE, 0, NULL);
    for (int round = 0; round < 40; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int number = 1; number < 3000; number++) {
            const char *word =
                words[g_rand_int_range(dice, 0, g_rand_int_range(dice, 0, 60) ? 2 : 6)];
            g_string_append_printf(text, "<%d> %*s\n", number, number % 97 ? 0 : 900, word);
            number += *word == '\n';
        }
        struct preview_options options = {.intent = round % 2 ? "needle" : NULL,
                                          .failed = round % 3};
        g_autofree char *preview = preview_of(text->str, text->len, options);
        g_autoptr(GMatchInfo) match = NULL;
        assert_true(g_regex_match(numbered, preview, 0, &match));
        do {
            g_autofree char *shown = g_match_info_fetch(match, 1),
                            *own = g_match_info_fetch(match, 2);
            assert_string_equal(shown, own);
        } while (g_match_info_next(match, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_that_differ_in_numbers_are_alike),
        cmocka_unit_test(clues_are_words_of_failure_in_earnest),
        cmocka_unit_test(formats_are_recognised_and_summed_up),
        cmocka_unit_test(an_intent_matches_words_in_their_forms),
        cmocka_unit_test(lines_keep_their_numbers_after_a_start),
        cmocka_unit_test(any_text_gets_a_valid_preview_within_its_limit),
        cmocka_unit_test(every_line_shown_has_its_true_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
