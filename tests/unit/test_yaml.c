#include "check.h"

#include "upstream/openapi/yaml.h"

static char *to_json(const char *yaml)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(yyjson_doc) doc = yaml_parse(yaml, strlen(yaml), &error);
    return doc ? json_write(yyjson_doc_get_root(doc)) : g_strdup(error_code_name(error));
}

static void test_documents(void **state)
{
    static const char *const cases[][2] = {
        {"a: 1\nb: [x, -2.5, true, False, ~, '3']",
         "{\"a\":1,\"b\":[\"x\",-2.5,true,false,null,\"3\"]}"},
        {"200: no\ntrue: 1.0.0\nc: 007\nd: !!str 5\ne:",
         "{\"200\":\"no\",\"true\":\"1.0.0\",\"c\":\"007\",\"d\":\"5\",\"e\":null}"},
        {"- |\n  a\n  b\n- >-\n  c\n  d\n- \"\\u00e9:\"\n- ''",
         "[\"a\\nb\\n\",\"c d\",\"é:\",\"\"]"},
        {"- 123456789012345678901234567890", "[123456789012345678901234567890]"},
        {"a: &x {b: &y 1}\nc: [*x, *y]", "{\"a\":{\"b\":1},\"c\":[{\"b\":1},1]}"},
        {"- &x {a: 1, b: 2}\n- {<<: *x, b: 3}", "[{\"a\":1,\"b\":2},{\"b\":3,\"a\":1}]"},
        {"- &x {a: 1}\n- &y {a: 2, b: 2}\n- <<: [*x, *y]",
         "[{\"a\":1},{\"a\":2,\"b\":2},{\"a\":1,\"b\":2}]"},
        {"%YAML 1.1\n---\na: 1\n---\nb: 2", "{\"a\":1}"},
        {"", "BAD_JSON"},
        {"a: [b", "BAD_JSON"},
        {"a: *missing", "BAD_JSON"},
        {"a: &x [*x]", "BAD_JSON"},
        {"? [a]\n: b", "BAD_JSON"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *json = to_json(cases[i][0]);
        assert_string_equal(json, cases[i][1]);
    }
}

static void test_growth_and_depth_are_bounded(void **state)
{
    g_autoptr(GString) doubling = g_string_new("a0: &a0 [x, x]\n");
    for (int i = 1; i < 60; i++)
        g_string_append_printf(doubling, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    g_autofree char *grown = to_json(doubling->str);
    assert_string_equal(grown, "TOO_LARGE");

    g_autoptr(GString) nested = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append(nested, "- ");
    g_autofree char *deep = to_json(nested->str);
    assert_string_equal(deep, "TOO_LARGE");
}

static void append_random_json(GString *out, GRand *random, int depth)
{
    static const char *const scalars[] = {"1",        "-0.5",    "null", "true",
                                          "\"a: b\"", "\"\\n\"", "\"[\""};
    int kind = g_rand_int_range(random, 0, depth > 0 ? 3 : 1);
    if (kind == 0) {
        g_string_append(out, scalars[g_rand_int_range(random, 0, G_N_ELEMENTS(scalars))]);
        return;
    }
    g_string_append_c(out, kind == 1 ? '[' : '{');
    for (int i = 0, count = g_rand_int_range(random, 0, 4); i < count; i++) {
        g_string_append(out, i > 0 ? "," : "");
        if (kind == 2)
            g_string_append_printf(out, "\"%d\":", i);
        append_random_json(out, random, depth - 1);
    }
    g_string_append_c(out, kind == 1 ? ']' : '}');
}

static void test_json_is_read_as_itself(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        append_random_json(text, random, 4);
        g_autofree char *json = to_json(text->str);
        assert_string_equal(json, text->str);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_documents),
        cmocka_unit_test(test_growth_and_depth_are_bounded),
        cmocka_unit_test(test_json_is_read_as_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
