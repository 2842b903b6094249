#include "check.h"

#include "base/escape.h"
#include "base/json.h"
#include "base/text.h"
#include "mcp/channel.h"

static void any_bytes_become_valid_text_that_cuts_cleanly(void **state)
{
    static const char *const pieces[] = {"a", "é", "語", "😀", "\xff", "\xe8\xaa", "\033", "\n"};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) bytes = g_string_new(NULL);
        while (bytes->len < 30)
            g_string_append(bytes, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(GString) safe = g_string_new(NULL);
        text_append_safe(safe, bytes->str, bytes->len);
        assert_null(strchr(safe->str, '\033'));

        size_t max_bytes = 3 + round % 27;
        size_t kept = text_cut(safe->str, safe->len, max_bytes);
        assert_in_range(kept, max_bytes - 3, max_bytes);
        assert_true(g_utf8_validate(safe->str, kept, NULL));
        g_autofree char *excerpt = text_excerpt(bytes->str, max_bytes);
        assert_true(strlen(excerpt) <= max_bytes && g_utf8_validate(excerpt, -1, NULL));
    }
}

static void a_terminal_is_shown_the_same_wherever_the_bytes_are_split(void **state)
{
    static const char bytes[] = "é\033[2J\x9b\xc2\x9b\u202e\x7f\r.\xe8\0😀\t\n";
    for (size_t split = 0; split < sizeof bytes; split++) {
        g_autoptr(GString) shown = g_string_new(NULL);
        size_t taken = escape_for_terminal(shown, bytes, split);
        escape_for_terminal(shown, bytes + taken, sizeof bytes - 1 - taken);
        assert_string_equal(shown->str,
                            "é\\u001b[2J\uFFFD\\u009b\\u202e\\u007f\\u000d.\uFFFD\\u0000😀\t\n");
    }
}

static void counts_a_swap_as_one_edit(void **state)
{
    assert_int_equal(text_distance("serve", "sevre"), 1);
    assert_int_equal(text_distance("Kitten", "sitting"), 3);
    assert_int_equal(text_distance("", "abc"), 3);
}

static void json_keeps_big_numbers_and_mends_lone_surrogates(void **state)
{
    const char *text = "[123456789012345678901234567890,\"\\ud83d\\\\ud83d\\ud83d\\ude00\"]";
    g_autoptr(yyjson_doc) doc = json_parse(text, strlen(text), NULL);
    g_autofree char *again = json_write(yyjson_doc_get_root(doc));
    assert_string_equal(again, "[123456789012345678901234567890,\"\uFFFD\\\\ud83d😀\"]");
}

static void json_templates_leave_out_what_is_null(void **state)
{
    g_autofree char *text =
        json_format("{a: %s, b: [%s, %d, true], %s: 'x y', c: %r}", NULL, NULL, 3, "k\"", "{}");
    assert_string_equal(text, "{\"b\":[3,true],\"k\\\"\":\"x y\",\"c\":{}}");
}

static void finds_the_id_of_a_broken_message(void **state)
{
    static const char *const cases[][2] = {
        {"{ \"id\" : 7, oops", "7"},
        {"{\"p\":{\"id\":1},\"s\":\"\\\",\\\"id\\\":2,\",\"id\":\"a,b\"}x", "\"a,b\""},
        {"{\"id\":{\"a\":1},", NULL},
        {"{\"id\":nonsense}", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *id = channel_guess_id(cases[i][0], strlen(cases[i][0]));
        assert_string_equal(id ?: "none", cases[i][1] ?: "none");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_become_valid_text_that_cuts_cleanly),
        cmocka_unit_test(a_terminal_is_shown_the_same_wherever_the_bytes_are_split),
        cmocka_unit_test(counts_a_swap_as_one_edit),
        cmocka_unit_test(json_keeps_big_numbers_and_mends_lone_surrogates),
        cmocka_unit_test(json_templates_leave_out_what_is_null),
        cmocka_unit_test(finds_the_id_of_a_broken_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
