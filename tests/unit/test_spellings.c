#include "check.h"

#include "config/spellings.h"

static void append_letters(GString *text, GRand *random, int count)
{
    while (count-- > 0)
        g_string_append_c(text, (char)('a' + g_rand_int_range(random, 0, 3)));
}

static const struct secret_spelling *find_slowly(const struct spellings *spellings,
                                                 const char *text, size_t *offset)
{
    for (; text[*offset]; ++*offset) {
        const struct secret_spelling *longest = NULL;
        for (guint i = 0; i < spellings->all->len; i++) {
            const struct secret_spelling *spelling = spellings->all->pdata[i];
            if (g_str_has_prefix(text + *offset, spelling->text) &&
                (!longest || spelling->length > longest->length))
                longest = spelling;
        }
        if (longest)
            return longest;
    }
    return NULL;
}

static void test_finds_the_first_and_longest_wherever_it_lies(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autofree struct spellings *spellings = g_new0(struct spellings, 1);
        spellings_init(spellings);
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = 0; i < 4; i++) {
            g_string_append_printf(text, "%*s", g_rand_int_range(random, 0, 70), "");
            append_letters(text, random, g_rand_int_range(random, 0, 9));
            size_t start = text->len;
            append_letters(text, random, SPELLING_MIN_BYTES + round % 9 + i);
            spellings_add(spellings,
                          (struct secret_spelling){text->str + start, text->len - start});
        }

        size_t quick = 0, slow = 0;
        for (const struct secret_spelling *found;
             (found = find_slowly(spellings, text->str, &slow)); quick = ++slow) {
            assert_ptr_equal(spellings_find(spellings, text->str, text->len, false, &quick), found);
            assert_int_equal(quick, slow);
        }
        assert_null(spellings_find(spellings, text->str, text->len, false, &quick));
        spellings_clear(spellings);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_finds_the_first_and_longest_wherever_it_lies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
