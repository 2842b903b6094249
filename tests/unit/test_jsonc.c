#include "check.h"

#include "base/json.h"
#include "config/jsonc.h"
#include "platform/folder.h"

#include <sys/stat.h>
#include <unistd.h>

enum edit {
    SET,
    APPEND,
    REMOVE,
    REMOVE_FIRST,
};

static bool edit(GString *text, enum edit kind, const char *dotted, const char *value,
                 GError **error)
{
    g_auto(GStrv) keys = g_strsplit(dotted, ".", -1);
    const char *const *path = (const char *const *)keys;
    switch (kind) {
    case SET:
        return jsonc_set(text, path, value, error);
    case APPEND:
        return jsonc_append(text, path, value, error);
    case REMOVE:
        return jsonc_remove(text, path, error);
    default:
        return jsonc_remove_item(text, path, 0, error);
    }
}

static GString *with_double_quotes(const char *text)
{
    GString *converted = g_string_new(text);
    g_strdelimit(converted->str, "'", '"');
    return converted;
}

static void edits_suit_the_file(void **state)
{
    static const struct {
        const char *before;
        enum edit kind;
        const char *path, *value;
        const char *after; /* NULL if it is refused */
    } cases[] = {
        {"", SET, "a.b", "[1,2]", "{\n  'a': {\n    'b': [1, 2]\n  }\n}\n"},
        {"// mine", SET, "a", "1", "// mine\n{\n  'a': 1\n}\n"},
        {"{}", SET, "a", "1", "{\n  'a': 1\n}"},
        {"{'a':1}", SET, "b", "{'c':2}", "{'a':1, 'b': {'c': 2}}"},
        {"{\n\t'a': 1 // one\n}", SET, "b", "{'c':2}",
         "{\n\t'a': 1, // one\n\t'b': {\n\t\t'c': 2\n\t}\n}"},
        {"\uFEFF{\r\n 'a': 1,\r\n}\r\n", SET, "b", "2", "\uFEFF{\r\n 'a': 1,\r\n 'b': 2,\r\n}\r\n"},
        {"{\n  'a': {}\n}", SET, "a.b", "1", "{\n  'a': {\n    'b': 1\n  }\n}"},
        {"{'a': /* } */ 1, 'b': '}\\''}", SET, "a", "2", "{'a': /* } */ 2, 'b': '}\\''}"},
        {"{'\\u0061': 1, 'a': 2}", SET, "a", "3", "{'\\u0061': 1, 'a': 3}"},
        {"{}", SET, "n", "123456789012345678901234", "{\n  'n': 123456789012345678901234\n}"},
        {"{'a': ['x']}", APPEND, "a", "'y'", "{'a': ['x', 'y']}"},
        {"{\n  'a': 1\n}", APPEND, "b", "'y'", "{\n  'a': 1,\n  'b': ['y']\n}"},
        {"{'a': 1, 'b': 2}", REMOVE, "a", "", "{'b': 2}"},
        {"{'a': 1, 'b': 2, 'c': 3}", REMOVE, "b", "", "{'a': 1, 'c': 3}"},
        {"{'a': 1, 'b': 2, '\\u0061': 3}", REMOVE, "a", "", "{'b': 2}"},
        {"{'a': 1, // one\n'b': 2}", REMOVE, "b", "", "{'a': 1 // one\n}"},
        {"{\n  'a': 1\n}", REMOVE, "a", "", "{}"},
        {"{'a': 1}", REMOVE, "b.c", "", "{'a': 1}"},
        {"", REMOVE, "a", "", ""},
        {"{'a': [\n  1,\n  2\n]}", REMOVE_FIRST, "a", "", "{'a': [\n  2\n]}"},
        {"{'a': 1", SET, "a", "2", NULL},
        {"{'a': 1}", SET, "a.b", "2", NULL},
        {"{'a': 1}", SET, "a", "nope", NULL},
        {"{'a': {}}", APPEND, "a", "2", NULL},
        {"[]", REMOVE, "a", "", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = with_double_quotes(cases[i].before);
        g_autoptr(GString) value = with_double_quotes(cases[i].value);
        g_autoptr(GString) expected = with_double_quotes(cases[i].after ?: cases[i].before);
        g_autoptr(GError) error = NULL;
        edit(text, cases[i].kind, cases[i].path, value->str, &error);
        assert_string_equal(text->str, expected->str);
        assert_int_equal(error_is(error, ERROR_BAD_JSON), !cases[i].after);
    }
}

#define PICK(random, ...)                                                                          \
    ((const char *[]){__VA_ARGS__})[g_rand_int_range(                                              \
        random, 0, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

static void add_blank(GString *out, GRand *random)
{
    g_string_append(out, PICK(random, "", "", " ", "\n  ", "\r\n\t", "/* ,] */", " // \"} \n"));
}

static void add_container(GString *out, GRand *random, bool is_list, int depth)
{
    g_string_append_c(out, is_list ? '[' : '{');
    int count = g_rand_int_range(random, 1, 4);
    for (int i = 0; i < count; i++) {
        add_blank(out, random);
        if (!is_list)
            g_string_append_printf(out, "\"k%d\"%s", i, PICK(random, ":", ": ", " /*:*/ :\n"));
        if (depth > 0 && g_rand_boolean(random))
            add_container(out, random, g_rand_boolean(random), depth - 1);
        else
            g_string_append(out, PICK(random, "1", "null", "\"//\"", "\"\\\"}\"", "{}", "[ ]"));
        add_blank(out, random);
        if (i + 1 < count || g_rand_boolean(random))
            g_string_append_c(out, ',');
    }
    add_blank(out, random);
    g_string_append_c(out, is_list ? ']' : '}');
}

static void assert_means(const GString *text, yyjson_mut_val *expected)
{
    g_autoptr(yyjson_doc) doc = json_parse_relaxed(text->str, text->len, NULL);
    assert_non_null(doc);
    g_autofree char *got = json_write(yyjson_doc_get_root(doc));
    g_autofree char *wanted = json_write_built(expected);
    assert_string_equal(got, wanted);
}

static void random_edits_change_only_what_they_name(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        add_container(text, random, false, 2);
        g_autoptr(yyjson_doc) doc = json_parse_relaxed(text->str, text->len, NULL);
        g_autoptr(yyjson_mut_doc) model = yyjson_doc_mut_copy(doc, NULL);
        yyjson_mut_val *top = yyjson_mut_doc_get_root(model);

        assert_true(edit(text, SET, "new.list", "[{\"a\":1}]", NULL));
        assert_true(edit(text, APPEND, "new.list", "2", NULL));
        json_add(model, top, "{new: {list: [{a: 1}, 2]}}");
        assert_means(text, top);

        const char *key = PICK(random, "k0", "k1", "k2", "new");
        bool is_list = yyjson_mut_is_arr(yyjson_mut_obj_get(top, key));
        assert_true(edit(text, is_list ? REMOVE_FIRST : REMOVE, key, NULL, NULL));
        if (is_list)
            yyjson_mut_arr_remove_first(yyjson_mut_obj_get(top, key));
        else
            yyjson_mut_obj_remove_key(top, key);
        assert_means(text, top);
    }
}

static void removing_undoes_adding_byte_for_byte(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        add_container(text, random, false, 2);
        g_string_insert_c(text, text->len - 1, '\n');
        g_autofree char *before = g_strdup(text->str);

        assert_true(edit(text, SET, "new.a", "[1]", NULL));
        assert_true(edit(text, REMOVE, "new", NULL, NULL));
        assert_string_equal(text->str, before);
    }
}

static void saving_keeps_links_and_permissions(void **state)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *real = g_build_filename(folder, "real.json", NULL);
    g_autofree char *link = g_build_filename(folder, "link.json", NULL);
    assert_int_equal(symlink("real.json", link), 0);

    g_autoptr(GString) text = jsonc_load(link, NULL);
    assert_string_equal(text->str, "");
    struct stat status;
    assert_true(jsonc_save(link, g_string_assign(text, "{}"), NULL));
    assert_true(stat(real, &status) == 0 && (status.st_mode & 0777) == 0600);

    assert_int_equal(chmod(real, 0664), 0);
    assert_true(jsonc_save(link, g_string_assign(text, "[]"), NULL));
    assert_true(stat(real, &status) == 0 && (status.st_mode & 0777) == 0664);
    g_autoptr(GString) saved = jsonc_load(real, NULL);
    assert_string_equal(saved->str, "[]");
    assert_true(g_file_test(link, G_FILE_TEST_IS_SYMLINK));
    folder_remove_tree(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_suit_the_file),
        cmocka_unit_test(random_edits_change_only_what_they_name),
        cmocka_unit_test(removing_undoes_adding_byte_for_byte),
        cmocka_unit_test(saving_keeps_links_and_permissions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
