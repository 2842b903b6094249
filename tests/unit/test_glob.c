#include "access/gitignore.h"
#include "access/glob.h"
#include "check.h"

static void globs_match_whole_paths(void **state)
{
    static const struct {
        const char *pattern, *fits, *misses;
    } cases[] = {
        {"*.c", ".hidden.c", "src/a.c"},
        {"src/**/*.ts", "src/a.ts", "lib/src/a.ts"},
        {"src/**/*.ts", "src/a/b/c.ts", "src/a/b.tsx"},
        {"**/test/**", "a/test/b/c", "a/test"},
        {"a/**/b/**/c", "a/b/b/x/c", "a/x/c"},
        {"/home/*/x", "/home/me/x", "home/me/x"},
        {"[!a-c]?.txt", "d1.txt", "b1.txt"},
        {"\\*a\\?", "*a?", "xay"},
        {"a**b", "axyb", "ax/yb"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(glob_matches(cases[i].pattern, cases[i].fits));
        assert_false(glob_matches(cases[i].pattern, cases[i].misses));
    }
    assert_true(glob_reaches_into("src/*/lib/*.c", "src/a"));
    assert_true(glob_reaches_into("src/**", "src/a/b"));
    assert_false(glob_reaches_into("src/*.c", "src/a.c"));
    assert_false(glob_reaches_into("src/**", "lib"));
}

static void braces_expand_within_a_limit(void **state)
{
    static const char *const cases[][2] = {
        {"*.{c,h}", "*.c *.h"}, {"{a,{b,c}}x", "ax bx cx"}, {"a{,b}", "a ab"},
        {"a{b", "a{b"},         {"\\{a,b}", "\\{a,b}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) patterns = glob_expand_braces(cases[i][0]);
        g_autofree char *joined = g_strjoinv(" ", patterns);
        assert_string_equal(joined, cases[i][1]);
    }
    assert_null(glob_expand_braces("{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b}"));
}

/* Asks as a walk would: about each folder on the way, then about the file. */
static bool is_ignored(const GArray *ignore, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        g_autofree char *folder = g_strndup(path, slash - path);
        if (gitignore_matches(ignore, folder, true))
            return true;
    }
    return gitignore_matches(ignore, path, false);
}

static void ignore_rules_are_read_as_git_reads_them(void **state)
{
    static const struct {
        const char *folder, *rules, *ignored, *kept;
    } cases[] = {
        {"", "*.log\n!keep.log", "a/b.log", "a/keep.log"},
        {"", "/build", "build/x", "src/build/x"},
        {"", "out/", "a/out/x", "a/out"},
        {"", "doc/*.txt", "doc/a.txt", "x/doc/a.txt"},
        {"", "tmp/\n!tmp/keep", "tmp/keep", "keep"},
        {"", "tmp/*\n!tmp/keep", "tmp/other", "tmp/keep"},
        {"", "\uFEFFa  \r\n#b\r\n", "a", "#b"},
        {"", "\\#b\nc\\ \n!\n/\n!/", "#b", "c"},
        {"src", "/gen\n*.o", "src/gen/a", "lib/a.o"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) ignore = gitignore_new();
        gitignore_add(ignore, cases[i].folder, cases[i].rules);
        assert_true(is_ignored(ignore, cases[i].ignored));
        assert_false(is_ignored(ignore, cases[i].kept));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(globs_match_whole_paths),
        cmocka_unit_test(braces_expand_within_a_limit),
        cmocka_unit_test(ignore_rules_are_read_as_git_reads_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
