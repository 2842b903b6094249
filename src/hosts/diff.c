#include "hosts/diff.h"

#include "base/text.h"

enum {
    MAX_HUNK_LINES = 1000, /* past this, the rest is one hunk */
};

struct diff_side {
    GStrv lines; /* each with its ending */
    size_t at, count;
};

static struct diff_side side_new(const char *text)
{
    GPtrArray *lines = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (size_t length; *text; text += length) {
        length = strcspn(text, "\n");
        length += text[length] == '\n';
        g_ptr_array_add(lines, g_strndup(text, length));
    }
    size_t count = lines->len;
    return (struct diff_side){(GStrv)g_ptr_array_free(lines, FALSE), .count = count};
}

static bool agree(const struct diff_side *old, size_t removed, const struct diff_side *now,
                  size_t added)
{
    return old->at + removed < old->count && now->at + added < now->count &&
           g_str_equal(old->lines[old->at + removed], now->lines[now->at + added]);
}

/* The fewest lines to skip before the sides agree again. */
static void find_hunk(const struct diff_side *old, const struct diff_side *now, size_t *removed,
                      size_t *added)
{
    for (size_t total = 1; total <= MAX_HUNK_LINES; total++) {
        for (*removed = 0; *removed <= total; ++*removed) {
            *added = total - *removed;
            if (agree(old, *removed, now, *added))
                return;
        }
    }
    *removed = old->count - old->at;
    *added = now->count - now->at;
}

static void take_lines(GString *out, char sign, struct diff_side *side, size_t count)
{
    while (count-- > 0) {
        const char *line = side->lines[side->at++];
        size_t length = strlen(line);
        bool is_ended = line[length - 1] == '\n';
        g_string_append_c(out, sign);
        text_append_safe(out, line, length - is_ended - g_str_has_suffix(line, "\r\n"));
        g_string_append(out, is_ended ? "\n" : "\n\\ No newline at end of file\n");
    }
}

void diff_append(GString *out, const char *before, const char *after)
{
    struct diff_side old = side_new(before), now = side_new(after);
    while (old.count > 0 && now.count > 0 && agree(&old, old.count - 1, &now, now.count - 1)) {
        old.count--;
        now.count--;
    }
    while (old.at < old.count || now.at < now.count) {
        if (agree(&old, 0, &now, 0)) {
            old.at++;
            now.at++;
            continue;
        }
        size_t removed, added;
        find_hunk(&old, &now, &removed, &added);
        g_string_append_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", old.at + (removed > 0), removed,
                               now.at + (added > 0), added);
        take_lines(out, '-', &old, removed);
        take_lines(out, '+', &now, added);
    }
    g_strfreev(old.lines);
    g_strfreev(now.lines);
}
