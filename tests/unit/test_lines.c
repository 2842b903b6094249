#include "check.h"

#include "base/lines.h"
#include "platform/fd.h"

static void splits_on_lf_and_crlf(void **state)
{
    static const struct {
        const char *text, *lines;
    } cases[] = {
        {"", ""},
        {"a", "1=a "},
        {"a\n", "1=a "},
        {"\n\nb", "1= 2= 3=b "},
        {"a\r\nb\rc\r\n", "1=a 2=b\rc "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_fd int fd = fd_from_bytes(cases[i].text, strlen(cases[i].text));
        g_autoptr(LineReader) reader = lines_new(fd, 0, NULL);
        g_autoptr(GString) got = g_string_new(NULL);
        for (struct line line; lines_next(reader, &line);)
            g_string_append_printf(got, "%d=%.*s ", (int)line.number, (int)line.length, line.text);
        assert_string_equal(got->str, cases[i].lines);
    }
}

/* Each piece must be the file's own text, whole characters, and numbered by the LFs before it. */
static void check_covers(const GString *text, bool (*next)(struct line_reader *, struct line *))
{
    auto_fd int fd = fd_from_bytes(text->str, text->len);
    g_autoptr(LineReader) reader = lines_new(fd, 0, NULL);
    gint64 covered = 0;
    bool was_cut = false;
    for (struct line line; next(reader, &line); was_cut = line.is_cut) {
        assert_memory_equal(line.text, text->str + line.offset, line.length);
        assert_true(g_utf8_validate_len(line.text, line.length, NULL));
        assert_int_equal(line.number, 1 + lines_count(text->str, line.offset));
        assert_int_equal(line.is_rest, was_cut);
        assert_true(line.offset <= (was_cut ? covered - LINES_OVERLAP : covered + 1));
        covered = line.offset + line.length;
    }
    assert_true(covered >= (gint64)text->len - 1);
}

static void long_lines_come_in_overlapping_pieces(void **state)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < 10; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int line = 0; line < 8; line++) {
            int length = g_rand_int_range(dice, 0, g_rand_boolean(dice) ? 5 : LINES_PIECE);
            while (length-- > 0)
                g_string_append(text, g_rand_boolean(dice) ? "a" : "😀");
            g_string_append(text, line < 7 || round % 2 ? "\n" : "");
        }
        check_covers(text, lines_next);
        check_covers(text, lines_next_block);
    }
}

static void a_cancelled_reader_says_so(void **state)
{
    auto_fd int fd = fd_from_bytes("a\n", 2);
    struct cancel cancel = {0};
    cancel_fire(&cancel);
    g_autoptr(LineReader) reader = lines_new(fd, 0, &cancel);
    g_autoptr(GError) error = NULL;
    assert_false(lines_next(reader, &(struct line){0}));
    assert_false(lines_check(reader, &error));
    assert_true(error_is(error, ERROR_CANCELLED));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_on_lf_and_crlf),
        cmocka_unit_test(long_lines_come_in_overlapping_pieces),
        cmocka_unit_test(a_cancelled_reader_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
