#include "check.h"

#include "base/json.h"
#include "run/source_map.h"

static char *relayout(const char *code, const char *mappings)
{
    g_autofree char *map = json_format("{mappings: %s}", mappings);
    g_autofree char *encoded = g_base64_encode((guchar *)map, strlen(map));
    g_autofree char *compiled = g_strconcat(
        code, "//# sourceMappingURL=data:application/json;base64,", encoded, "\n", NULL);
    return source_map_relayout(compiled);
}

static void lines_break_where_the_original_did(void **state)
{
    /* A digit's value is twice the number: A is 0, C 1, E 2, and D is -1. */
    static const struct {
        const char *code, *mappings, *expected;
    } cases[] = {
        {"a;b", "", "a;b"},
        {"a;b", "AAAA,EACA", "a;\nb"},
        {"a;b", "AACA,EAEE", "\na;\n\n  b"},
        {"a;b;c", "AAEA,EADA,EACA", "\n\na;b;c"},
        {"'😀';b", "AAAA,KACA", "'😀';\nb"},
        {"0123456789abcde;b", "AAAA,gBACA", "0123456789abcde;\nb"},
        {"a;return b", "AAAA,SACA", "a;\nreturn b"},
        {"return async x=>1", "AAAA,aACA", "\nreturn async x=>1"},
        {"a.noreturn[b]", "AAAA,UACA", "a.noreturn\n[b]"},
        {"x=>1", "AAAA,CACA", "x=>1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *laid_out = relayout(cases[i].code, cases[i].mappings);
        assert_string_equal(laid_out, cases[i].expected);
    }
    assert_null(source_map_relayout("no map"));
}

static void any_map_only_adds_white_space(void **state)
{
    static const char code[] = "é;return😀+yield*[x=>1];async(throw)";
    static const char digits[] = "AAACCDEFGIgh,,,;!";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        char mappings[24] = {0};
        for (size_t i = 0; i + 1 < sizeof mappings; i++)
            mappings[i] = digits[g_rand_int_range(random, 0, strlen(digits))];

        g_autofree char *laid_out = relayout(code, mappings);
        assert_true(g_utf8_validate(laid_out, -1, NULL));
        char *kept = laid_out;
        for (const char *at = laid_out; *at; at++)
            if (!g_ascii_isspace(*at))
                *kept++ = *at;
        *kept = '\0';
        assert_string_equal(laid_out, code);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_break_where_the_original_did),
        cmocka_unit_test(any_map_only_adds_white_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
