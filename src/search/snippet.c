#include "search/snippet.h"

#include "base/text.h"
#include "platform/fd.h"
#include "search/document.h"

enum {
    BEST_LINE_BYTES = 400,
    OTHER_LINE_BYTES = 180,
    TITLE_BYTES = 200,
    MATCHING_LINES = 4, /* the most that are shown of one hit */
    LINES_AFTER = 2,
    MARGIN_BYTES = 512, /* read on each side of a passage, for the lines around it */
};

struct snippet_row {
    struct line line;
    bool is_context; /* just outside the passage */
    double worth;
    size_t focus;
    char *shown;
};

/* A hit, with the text around it. */
struct window {
    GString *text;
    enum passage_format format;
    size_t start, end; /* of the passage */
    bool starts_file;
    gint64 first_line;
    GArray *rows;
};

void snippet_append_line(const struct line *line, size_t focus, size_t max_bytes, GString *out)
{
    text_append_line(out, "%" G_GINT64_FORMAT ": ", line->number);
    size_t overhead = strlen(strrchr(out->str, '\n') ?: out->str) + 1 + 2 * strlen("…");
    size_t room = max_bytes - MIN(overhead, max_bytes);

    size_t from = 0;
    if (line->length > room && focus > room / 2)
        from = text_cut(line->text, line->length, MIN(focus - room / 3, line->length - room));
    g_string_append(out, from > 0 || line->is_rest ? "…" : "");
    size_t length = text_cut(line->text + from, line->length - from, room), limit = out->len + room;
    text_append_safe(out, line->text + from, length);
    bool is_cut = out->len > limit || from + length < line->length || line->is_cut;
    g_string_append(g_string_truncate(out, text_cut(out->str, out->len, limit)), is_cut ? "…" : "");
}

static bool window_load(struct window *window, const struct hit *hit, int fd, GError **error)
{
    gint64 from = hit->line ? MAX(hit->start - MARGIN_BYTES, hit->document->start) : 0;
    if (hit->line) {
        window->text = g_string_set_size(g_string_new(NULL), hit->length + 2 * MARGIN_BYTES);
        g_string_truncate(window->text,
                          MAX(fd_read_at(fd, window->text->str, window->text->len, from), 0));
    } else {
        struct document part = *hit->document;
        part.bytes = MIN(part.bytes, DOCUMENT_WHOLE_BYTES); /* it may have grown since the search */
        if (!(window->text = document_read(&part, fd, error)))
            return false;
        window->format = document_format(hit->document, window->text);
    }
    window->starts_file = from == hit->document->start || !hit->line;
    window->start = MIN((size_t)(hit->start - from), window->text->len);
    window->end = MIN(window->start + hit->length, window->text->len);
    window->first_line = hit->line ?: 1 + (gint64)lines_count(window->text->str, window->start);
    return true;
}

/* Adds the line at `start`, as far as `limit`. Returns where the next begins. */
static size_t add_row(struct window *window, size_t start, size_t limit, gint64 number)
{
    const char *text = window->text->str, *newline = memchr(text + start, '\n', limit - start);
    size_t end = newline ? (size_t)(newline - text) : limit;
    struct snippet_row row = {
        .line = {.text = text + start,
                 .length = end - start - (end > start && text[end - 1] == '\r'),
                 .offset = start,
                 .number = number,
                 .is_rest = start > 0 && text[start - 1] != '\n',
                 .is_cut = end < window->text->len && text[end] != '\n'},
        .is_context = start < window->start || start >= window->end};
    if (newline || !row.is_context)
        g_array_append_val(window->rows, row);
    return end + 1;
}

static void add_rows(struct window *window)
{
    const char *text = window->text->str;
    if (window->start > 0 && text[window->start - 1] == '\n') {
        const char *newline = memrchr(text, '\n', window->start - 1);
        if (newline || window->starts_file)
            add_row(window, newline ? newline + 1 - text : 0, window->start,
                    window->first_line - 1);
    }
    size_t at = window->start;
    gint64 number = window->first_line;
    while (at < window->end)
        at = add_row(window, at, window->end, number++);
    for (int i = 0; i < LINES_AFTER && at > 0 && at < window->text->len && text[at - 1] == '\n';
         i++)
        at = add_row(window, at, window->text->len, number++);
}

static void weigh_row(struct snippet_row *row, const struct ranking *ranking,
                      const struct matcher *matcher)
{
    struct matches matches = {0};
    matcher_count(matcher, row->line.text, row->line.length, &matches);
    double most = 0;
    for (int i = 0; i < ranking->query->term_count; i++) {
        double worth = matches.counts[i] ? ranking_worth(ranking, i) : 0;
        row->worth += worth;
        if (worth > most) {
            most = worth;
            row->focus = matches.starts[i];
        }
    }
}

/* The line of the passage that is worth most and is not yet shown; NULL if there is none. */
static struct snippet_row *best_row(const struct window *window)
{
    struct snippet_row *best = NULL;
    for (guint i = 0; i < window->rows->len; i++) {
        struct snippet_row *row = &g_array_index(window->rows, struct snippet_row, i);
        if (!row->is_context && !row->shown && (!best || row->worth > best->worth))
            best = row;
    }
    return best;
}

static bool show(struct snippet_row *row, size_t max_bytes, size_t *room)
{
    if (row->shown || row->line.length == 0)
        return false;
    GString *line = g_string_new(NULL);
    snippet_append_line(&row->line, row->focus, max_bytes, line);
    bool fits = line->len < *room;
    *room -= fits ? line->len + 1 : 0;
    row->shown = g_string_free(line, !fits);
    return fits;
}

static void append_rows(const struct window *window, struct snippet_row *best, size_t room,
                        GString *out)
{
    static const int neighbours[] = {1, -1, LINES_AFTER};
    struct snippet_row *rows = (struct snippet_row *)window->rows->data, *next;
    show(best, MIN(BEST_LINE_BYTES, room), &room);
    for (int count = 1; count < MATCHING_LINES && (next = best_row(window)); count++)
        if (next->worth <= best->worth / 2 || !show(next, OTHER_LINE_BYTES, &room))
            break;
    for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
        gint64 index = best - rows + neighbours[i];
        if (index >= 0 && index < window->rows->len)
            show(&rows[index], OTHER_LINE_BYTES, &room);
    }

    int left_out = 0;
    for (struct snippet_row *row = rows; row < rows + window->rows->len; row++) {
        left_out += !row->shown && row->worth > 0;
        if (row->shown)
            text_append_line(out, "%s", row->shown);
        g_free(row->shown);
    }
    if (left_out)
        text_append_line(out, "[+%d matching]", left_out);
}

static bool append_section(const struct window *window, size_t room, GString *out)
{
    g_autoptr(GString) section = g_string_new(NULL);
    text_append_safe(section, window->text->str + window->start, window->end - window->start);
    if (section->len < room)
        text_append_line(out, "%s", g_strchomp(section->str));
    return section->len < room;
}

static void append_excerpt(const struct window *window, const struct document *document,
                           bool prefers_whole, size_t max_bytes, GString *out)
{
    struct snippet_row *best = best_row(window);
    if (!best)
        return; /* the file has just shrunk */
    const GString *text = window->text;
    gint64 last_line = window->first_line +
                       lines_count(text->str + window->start, window->end - window->start - 1);
    g_autofree char *lines =
        g_strdup_printf(last_line > window->first_line ? "%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT
                                                       : "%" G_GINT64_FORMAT,
                        window->first_line, last_line);
    g_autofree char *place =
        passage_place(text->str, text->len, window->format, best->line.offset + best->focus);

    size_t limit = out->len + max_bytes - strlen("\n[+9999 matching]");
    document_append_title(document, lines, place, MIN(TITLE_BYTES, max_bytes / 2), out);
    bool is_section = window->format == PASSAGE_MARKDOWN && place;
    if (!prefers_whole || !is_section || !append_section(window, limit - out->len, out))
        append_rows(window, best, limit - out->len, out);
}

bool snippet_append_hit(struct corpus *corpus, const struct ranking *ranking, const struct hit *hit,
                        bool prefers_whole, size_t max_bytes, GString *out, GError **error)
{
    auto_fd int fd = document_open(corpus, hit->document);
    struct window window = {0};
    if (fd < 0 || !window_load(&window, hit, fd, error))
        return fd < 0;

    g_autoptr(GArray) rows = window.rows = g_array_new(FALSE, FALSE, sizeof(struct snippet_row));
    g_autofree struct matcher *matcher = matcher_new(ranking->query);
    add_rows(&window);
    for (guint i = 0; i < rows->len; i++)
        if (!g_array_index(rows, struct snippet_row, i).is_context)
            weigh_row(&g_array_index(rows, struct snippet_row, i), ranking, matcher);
    append_excerpt(&window, hit->document, prefers_whole, max_bytes, out);
    g_string_free(window.text, TRUE);
    return true;
}
