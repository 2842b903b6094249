#include "check.h"

#include "access/shell.h"

/* Words are joined by commas, and commands by semicolons. */
static char *describe(const struct shell_script *script)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < script->commands->len; i++) {
        g_autofree char *words = g_strjoinv(",", script->commands->pdata[i]);
        g_string_append_printf(text, "%s%s", i ? ";" : "", words);
    }
    for (char **file = script->written; *file; file++)
        g_string_append_printf(text, ">%s", *file);
    return g_string_free(text, FALSE);
}

static void scripts_are_split_as_a_shell_would(void **state)
{
    static const struct {
        const char *text, *expected;
        bool is_plain;
    } cases[] = {
        {"", "", true},
        {"a 'b c' \"d\\\"e\" f\\ g ''", "a,b c,d\"e,f g,", true},
        {"X=1 a \\\n b && c; d # e\r\nf\r\n", "a,b;c;d;f", true},
        {"a 2>&1 b#c 2>/dev/null", "a,b#c>/dev/null", true},
        {"a | b || c & d", "a;b;c;d"},
        {"a >out <in >>'lo g' &>both", "a>out>lo g>both"},
        {"a \"$(b 'c)')\" `d`", "b,c);d;a,$,`"},
        {"if a; then (b); fi", "a;b"},
        {"a <<-'E' >f\nb\n\tE\nc <<<d", "a;c>f"},
        {"sudo -u me timeout 5 a", "sudo,-u,me,timeout,5,a;timeout,5,a;a"},
        {"command -v a", "command,-v,a", true},
        {"bash -ec 'a; b'", "bash,-ec,a; b;a;b"},
        {"a *.c", "a,*.c"},
        {"a 'b", "a,b"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(ShellScript) script = shell_read(cases[i].text);
        g_autofree char *got = describe(&script);
        assert_string_equal(got, cases[i].expected);
        assert_int_equal(script.is_plain, cases[i].is_plain);
    }
}

static void patterns_fit_whole_commands(void **state)
{
    static const struct {
        char *pattern, *text;
        bool fits;
    } cases[] = {
        {"ls *", "ls", true},         {"ls *", "/bin/ls  -l", true},
        {"ls *", "lsof", false},      {"ls*", "lsof", true},
        {"ls", "ls -l", false},       {"git * main", "x; git push -f main", true},
        {"rm *", "echo rm x", false}, {"rm *", "ls | xargs rm", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(ShellScript) script = shell_read(cases[i].text);
        const char *match = shell_find_match(&script, (char *[]){cases[i].pattern, NULL});
        assert_int_equal(match != NULL, cases[i].fits);
    }
}

static void any_text_is_read_and_survives_quoting(void **state)
{
    static const char *const pieces[] = {"a",  " ", "'", "\"", "\\", "$(",  ")",      "`",    "<<",
                                         "\n", ">", "&", "2",  "#",  "env", "sh -c ", "eval "};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 16); count > 0; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autofree char *exact = g_strdup(text->str);
        g_auto(ShellScript) any = shell_read(exact);
        assert_non_null(any.written);

        g_autofree char *quoted = shell_quote(exact);
        g_autofree char *command = g_strconcat("echo ", quoted, NULL);
        g_auto(ShellScript) script = shell_read(command);
        assert_true(script.is_plain && script.commands->len == 1);
        assert_string_equal(((char **)script.commands->pdata[0])[1], exact);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scripts_are_split_as_a_shell_would),
        cmocka_unit_test(patterns_fit_whole_commands),
        cmocka_unit_test(any_text_is_read_and_survives_quoting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
