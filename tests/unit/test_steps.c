#include "check.h"

#include "base/steps.h"

/* Each step leaves its letter. */
struct trail {
    struct steps steps;
    GString *letters;
    bool is_finished;
};

static void mark(void *data, char letter)
{
    struct trail *trail = data;
    g_string_append_c(trail->letters, letter);
}

static bool at_once(void *trail)
{
    mark(trail, 'a');
    return true;
}

static void blocking(void *trail)
{
    mark(trail, 'b');
}

static bool is_short(const void *data)
{
    const struct trail *trail = data;
    return trail->letters->len < 3;
}

static bool wait_while_short(void *data)
{
    struct trail *trail = data;
    mark(trail, 'w');
    if (is_short(trail))
        steps_repeat(&trail->steps);
    loop_defer(steps_resume, &trail->steps);
    return false;
}

static bool failing(void *data)
{
    struct trail *trail = data;
    mark(trail, 'f');
    fail(&trail->steps.error, ERROR_FAILED, "no");
    return true;
}

static void finish(void *data)
{
    struct trail *trail = data;
    mark(trail, trail->steps.error ? '!' : '.');
    trail->is_finished = true;
}

static void steps_run_in_order_and_finish_later(void **state)
{
    static const struct {
        struct step table[5];
        const char *expected;
    } cases[] = {
        {{{0}}, "."},
        {{{at_once}, {.on_thread = blocking}, {at_once}}, "aba."},
        {{{at_once, .when = is_short}, {wait_while_short}, {at_once, .when = is_short}}, "aww."},
        {{{failing}, {.on_thread = blocking}, {at_once, .despite_error = true}, {at_once}}, "fa!"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) letters = g_string_new(NULL);
        struct trail trail = {.letters = letters};
        steps_start(&trail.steps, cases[i].table, finish, &trail);
        assert_false(trail.is_finished);
        loop_run_until(&trail.is_finished);
        assert_string_equal(letters->str, cases[i].expected);
        g_clear_error(&trail.steps.error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_run_in_order_and_finish_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
