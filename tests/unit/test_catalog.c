#include "check.h"

#include "base/files.h"
#include "base/seal.h"
#include "catalog/catalog_file.h"
#include "platform/fd.h"
#include "platform/folder.h"
#include "signature/signature.h"

static struct catalog *write_tools(const char *key, const char *tools)
{
    g_autoptr(yyjson_doc) doc = json_parse(tools, strlen(tools), NULL);
    return catalog_write("s", key, yyjson_doc_get_root(doc), NULL, NULL);
}

static void test_identifiers(void **state)
{
    static const char *const cases[][2] = {
        {"get-env", "get_env"}, {"issues/list-for-repo", "issues_list_for_repo"},
        {"3d", "_3d"},          {" a -- b! ", "a_b"},
        {"a_.b", "a_b"},        {"数据", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *made = catalog_make_identifier(cases[i][0]);
        assert_string_equal(made, cases[i][1]);
    }
}

static char *digest_of(const char *tools)
{
    g_autoptr(Catalog) catalog = write_tools("digest", tools);
    struct catalog_tool tool = catalog_at(catalog, 0);
    return g_strdup(catalog_digest(&tool));
}

static void test_a_digest_follows_content_but_not_order(void **state)
{
    g_autofree char *first = digest_of("[{\"name\":\"a\",\"x\":{\"p\":[1,2],\"q\":2}}]");
    g_autofree char *reordered = digest_of("[{\"x\":{\"q\":2,\"p\":[1,2]},\"name\":\"a\"}]");
    g_autofree char *changed = digest_of("[{\"name\":\"a\",\"x\":{\"p\":[12],\"q\":2}}]");
    assert_string_equal(first, reordered);
    assert_string_not_equal(first, changed);
}

static void use_everything(struct catalog *catalog)
{
    g_autoptr(GPtrArray) catalogs = g_ptr_array_new();
    g_ptr_array_add(catalogs, catalog);
    g_autoptr(GArray) hits =
        catalog_search(catalogs, &(struct catalog_query){"list reader pages", 9}, NULL);
    assert_true(hits->len <= catalog_count(catalog));
    struct catalog_tool tool;
    catalog_find(catalog, "readPag", NULL, NULL, &tool, NULL);
    for (guint i = 0; i < catalog_count(catalog); i++) {
        tool = catalog_at(catalog, i);
        g_autoptr(GString) text = g_string_new(NULL);
        signature_append(text, &tool, SIGNATURE_FULL, NULL, NULL, 500);
        assert_true(text->len <= 500);
    }
}

static void test_a_damaged_file_is_refused_or_harmless(void **state)
{
    catalog_unref(write_tools("damage",
                              "[{\"name\":\"list\",\"description\":\"Lists pages.\"},"
                              "{\"name\":\"read-page\",\"inputSchema\":{\"$ref\":\"#/a\"}}]"));
    g_autofree char *path = catalog_path("s", "damage");
    g_autoptr(GString) file = files_read(path, 1 << 20, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t bit = 0; bit < file->len * 8; bit++) {
        file->str[bit / 8] ^= 1 << bit % 8;
        assert_null(catalog_from_fd("s", fd_from_bytes(file->str, file->len), NULL));
        file->str[bit / 8] ^= 1 << bit % 8;
    }

    assert_true(seal_remove(file)); /* which leaves it as 0.1 wrote it */
    int refused = 0, rounds = 3000;
    for (int round = 0; round < rounds; round++) {
        g_autofree guchar *bytes = g_memdup2(file->str, file->len);
        bytes[g_rand_int_range(random, 0, file->len)] = g_rand_int(random);
        g_autoptr(Catalog) catalog = catalog_from_fd("s", fd_from_bytes(bytes, file->len), NULL);
        if (catalog)
            use_everything(catalog);
        refused += !catalog;
    }
    assert_in_range(refused, 1, rounds - 1);
}

int main(void)
{
    g_autofree char *home = g_dir_make_tmp("sluice-test-XXXXXX", NULL);
    g_setenv("XDG_DATA_HOME", home, TRUE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_identifiers),
        cmocka_unit_test(test_a_digest_follows_content_but_not_order),
        cmocka_unit_test(test_a_damaged_file_is_refused_or_harmless),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    folder_remove_tree(home);
    return failures;
}
