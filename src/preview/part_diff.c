/* A unified diff: its files, how much each changes and the line where each begins. */
#include "base/lines.h"
#include "base/text.h"
#include "preview/part.h"

enum {
    PREAMBLE_LINES = 200, /* of a commit's message */
    MOST_FILES = 20000,   /* that are told apart */
    LONGEST_PATH = 200,
};

struct changed_file {
    char *path;
    const char *note; /* "new", "deleted"... */
    gint64 line, added, removed;
    bool has_hunks;
};

struct diff {
    GArray *changes; /* the last is being read */
    gint64 files, added, removed;
    gint64 old_left, new_left; /* lines still due in the hunk */
    bool has_hunks;
};

static bool starts(const struct line *line, const char *prefix)
{
    return line->length >= strlen(prefix) && memcmp(line->text, prefix, strlen(prefix)) == 0;
}

static bool may_open_diff(const struct line *line)
{
    static const char *const openings[] = {"diff ",   "--- ",     "commit ", "From ",
                                           "Index: ", "Only in ", NULL};
    each_string(opening, openings)
        if (starts(line, opening))
            return true;
    return false;
}

static void clear_change(void *change)
{
    g_free(((struct changed_file *)change)->path);
}

static struct changed_file *current(const struct diff *diff)
{
    return diff->files ? &g_array_index(diff->changes, struct changed_file, diff->changes->len - 1)
                       : NULL;
}

static void begin_file(struct diff *diff, const struct line *line)
{
    if (diff->files++ >= MOST_FILES)
        g_array_set_size(diff->changes, MOST_FILES - 1);
    struct changed_file change = {.line = line->number};
    g_array_append_val(diff->changes, change);
}

/* The path runs from `from` to a tab or the end of the line. */
static void name_file(struct diff *diff, const struct line *line, const char *from)
{
    g_autofree char *path =
        g_strndup(from, MIN(line->text + line->length - from, 2 * LONGEST_PATH));
    path[strcspn(path, "\t")] = '\0';
    if (g_str_equal(path, "/dev/null"))
        return;
    bool is_prefixed = g_str_has_prefix(path, "a/") || g_str_has_prefix(path, "b/");
    g_free(current(diff)->path);
    current(diff)->path = text_excerpt(path + 2 * is_prefixed, LONGEST_PATH);
}

/* The length in "-12,3" or "+12". */
static gint64 range_length(const char *header, char sign)
{
    const char *at = strchr(header, sign);
    if (!at)
        return 0;
    at += 1 + strspn(at + 1, "0123456789");
    return *at == ',' ? g_ascii_strtoll(at + 1, NULL, 10) : 1;
}

static void begin_hunk(struct diff *diff, const struct line *line)
{
    g_autofree char *header = g_strndup(line->text, MIN(line->length, 64));
    diff->old_left = MAX(range_length(header, '-'), 0);
    diff->new_left = MAX(range_length(header, '+'), 0);
    diff->has_hunks = current(diff)->has_hunks = true;
}

/* Hunks are read by their stated lengths, since a removed "-- x" looks like a file's header. */
static bool read_hunk_line(struct diff *diff, const struct line *line)
{
    char mark = line->length ? *line->text : ' ';
    if ((diff->old_left <= 0 && diff->new_left <= 0) || !mark || !strchr(" +-\\", mark))
        return false;
    diff->old_left -= mark == ' ' || mark == '-';
    diff->new_left -= mark == ' ' || mark == '+';
    current(diff)->added += mark == '+';
    current(diff)->removed += mark == '-';
    diff->added += mark == '+';
    diff->removed += mark == '-';
    return true;
}

static void read_header_line(struct diff *diff, const struct line *line)
{
    static const struct {
        const char *prefix, *note;
    } notes[] = {
        {"new file", "new"},          {"--- /dev/null", "new"},  {"deleted file", "deleted"},
        {"+++ /dev/null", "deleted"}, {"rename to ", "renamed"}, {"Binary files ", "binary"},
    };
    diff->old_left = diff->new_left = 0;
    if (starts(line, "diff ")) {
        const char *second = memmem(line->text, line->length, " b/", 3);
        begin_file(diff, line);
        name_file(diff, line, (second ?: (const char *)memrchr(line->text, ' ', line->length)) + 1);
    } else if (starts(line, "--- ") && (!current(diff) || current(diff)->has_hunks)) {
        begin_file(diff, line);
    }
    if (!current(diff))
        return;
    if (starts(line, "--- ") || starts(line, "+++ "))
        name_file(diff, line, line->text + strlen("--- "));
    if (starts(line, "@@ -"))
        begin_hunk(diff, line);
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++)
        if (starts(line, notes[i].prefix))
            current(diff)->note = notes[i].note;
}

static int by_size(const void *a, const void *b)
{
    const struct changed_file *first = a, *second = b;
    gint64 difference = second->added + second->removed - first->added - first->removed;
    return (difference > 0) - (difference < 0);
}

/* Returns how many of the files fit in max_bytes. */
static guint list_files(const struct diff *diff, gint64 first_line, size_t max_bytes, GString *out)
{
    g_string_truncate(out, 0);
    for (guint i = 0; i < diff->changes->len; i++) {
        const struct changed_file *change = &g_array_index(diff->changes, struct changed_file, i);
        size_t before = out->len;
        g_string_append_printf(
            out, "\n%" G_GINT64_FORMAT ": %s +%" G_GINT64_FORMAT " -%" G_GINT64_FORMAT,
            first_line + change->line - 1, change->path ?: "?", change->added, change->removed);
        if (change->note)
            g_string_append_printf(out, " %s", change->note);
        if (out->len > max_bytes) {
            g_string_truncate(out, before);
            return i;
        }
    }
    return diff->changes->len;
}

static void write_diff(struct part *part, struct diff *diff, gint64 first_line)
{
    text_append_line(part->out,
                     "[diff, %s, %" G_GINT64_FORMAT " file%s, +%" G_GINT64_FORMAT
                     " -%" G_GINT64_FORMAT "; each with the line it starts at]",
                     text_size(part->end - part->start).text, diff->files, text_plural(diff->files),
                     diff->added, diff->removed);
    size_t room = part_room(part) - MIN(part_room(part), 40);
    g_autoptr(GString) list = g_string_new(NULL);
    gint64 listed = list_files(diff, first_line, room, list);
    if (listed < diff->files) {
        g_array_sort(diff->changes, by_size);
        listed = list_files(diff, first_line, room, list);
        g_string_append_printf(list, "\n… %" G_GINT64_FORMAT " more files", diff->files - listed);
    }
    g_string_append(part->out, list->str);
    part->next_line = first_line + g_array_index(diff->changes, struct changed_file, 0).line - 1;
}

bool part_diff(struct part *part, GError **error)
{
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct changed_file));
    g_array_set_clear_func(changes, clear_change);
    struct diff diff = {changes};

    g_autoptr(LineReader) reader = lines_new(part->fd, part->start, part->options->cancel);
    lines_stop_at(reader, part->end);
    gint64 told_to = part->start; /* the end of the last hunk */
    for (struct line line; lines_next(reader, &line);) {
        if (line.number == 1 ? !may_open_diff(&line) : line.number > PREAMBLE_LINES && !diff.files)
            return false;
        if (line.is_rest || read_hunk_line(&diff, &line))
            told_to = line.offset + line.length;
        else
            read_header_line(&diff, &line);
    }
    /* Test runners begin lines with "--- " too. */
    if (!lines_check(reader, error) || !diff.has_hunks || told_to < (part->start + part->end) / 2)
        return false;

    gint64 first_line = part_line_at(part, part->start, error);
    if (!first_line)
        return false;
    write_diff(part, &diff, first_line);
    part->start = part->end - told_to > 1000 || part->options->failed ? MIN(told_to + 1, part->end)
                                                                      : part->end;
    return true;
}
