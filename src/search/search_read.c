#include "search/search.h"

#include "base/json.h"
#include "base/lines.h"
#include "base/text.h"
#include "platform/fd.h"
#include "search/document.h"

#include <stdio.h>

enum {
    FRAME_BYTES = 140, /* the first line and the last, but for the document's name in each */
    MIN_PAGE_BYTES = 64,
    NAME_BYTES = 160,
};

/* Lays lines out in pages, and keeps the one that is wanted. */
struct page_cursor {
    size_t page_bytes;
    gint64 page, wanted;
    GString *text;
    gint64 first, last; /* the lines on the page */
    bool is_full;       /* the wanted page is, and there is more */
    bool ends_in_line;
};

bool search_parse_lines(const char *text, struct line_range *range, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new("^[\\s\\[]*+L?(\\d{0,15})\\s*+(-|–|:|,|\\.\\.|to)?\\s*+"
                                         "L?(\\d{0,15})[\\s\\]]*+$",
                                         G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(form, text, 0, &match);
    g_auto(GStrv) parts = g_match_info_matches(match) ? g_match_info_fetch_all(match) : NULL;
    if (parts && (*parts[1] || *parts[3]) && (*parts[2] || !*parts[3])) {
        gint64 first = g_ascii_strtoll(parts[1], NULL, 10),
               last = g_ascii_strtoll(parts[3], NULL, 10);
        range->first = *parts[1] ? MAX(first, 1) : -last;
        range->last = !*parts[2] ? first : *parts[1] && *parts[3] ? last : G_MAXINT64;
        if (range->first != 0 && range->first <= range->last)
            return true;
    }
    g_autofree char *quote = text_excerpt(text, 40);
    return fail(error, ERROR_BAD_ARGUMENTS,
                "lines is \"%s\"; give \"120-180\", \"120\", \"120-\" or, for the last 20, \"-20\"",
                quote);
}

static struct document *only_document(const struct search *search)
{
    return &g_array_index(search->corpus->documents, struct document, 0);
}

/* Counts the lines, and finds a block that begins at or before line `wanted`. */
static bool find_line(const struct search *search, int fd, gint64 wanted, struct line *start_block,
                      gint64 *count, GError **error)
{
    gint64 start = only_document(search)->start;
    *start_block = (struct line){.offset = start, .number = 1};
    *count = 0;
    g_autoptr(LineReader) reader = lines_new(fd, start, search->corpus->cancel);
    for (struct line block; lines_next_block(reader, &block);) {
        if (block.number <= wanted && !block.is_rest)
            *start_block = block;
        *count = block.number + lines_count(block.text, block.length - 1);
    }
    return lines_check(reader, error);
}

bool search_resolve_lines(struct search *search, GError **error)
{
    if (search->lines.first > 0)
        return true;
    struct line start_block;
    gint64 count = 0;
    auto_fd int fd = document_open(search->corpus, only_document(search));
    if (fd >= 0 && !find_line(search, fd, 0, &start_block, &count, error))
        return false;
    search->lines.first = MAX(count + search->lines.first + 1, 1);
    return true;
}

static bool turn_page(struct page_cursor *cursor, bool in_line)
{
    cursor->is_full = cursor->page == cursor->wanted;
    cursor->ends_in_line = in_line;
    if (!cursor->is_full) {
        cursor->page++;
        g_string_truncate(cursor->text, 0);
    }
    return !cursor->is_full;
}

static void start_line(struct page_cursor *cursor, gint64 number, bool is_rest)
{
    if (cursor->text->len == 0)
        cursor->first = number;
    cursor->last = number;
    g_string_append_printf(cursor->text, "\n%" G_GINT64_FORMAT ": %s", number, is_rest ? "…" : "");
}

/* Only a line that is longer than a page is divided. Returns false once the wanted page is full. */
static bool add_line(struct page_cursor *cursor, const struct line *line, const GString *safe)
{
    GString *text = cursor->text;
    size_t number_bytes = snprintf(NULL, 0, "\n%" G_GINT64_FORMAT ": ", line->number);
    if (!line->is_rest) {
        if (text->len > 0 && text->len + number_bytes + safe->len > cursor->page_bytes &&
            !turn_page(cursor, false))
            return false;
        start_line(cursor, line->number, false);
    }
    for (size_t at = 0;;) {
        size_t length = text_cut(safe->str + at, safe->len - at, cursor->page_bytes - text->len);
        g_string_append_len(text, safe->str + at, length);
        if ((at += length) == safe->len)
            return true;
        if (!turn_page(cursor, true))
            return false;
        start_line(cursor, line->number, true);
    }
}

static bool fill_page(const struct search *search, int fd, const struct line *start_block,
                      struct page_cursor *cursor, GError **error)
{
    g_autoptr(GString) safe = g_string_new(NULL);
    g_autoptr(LineReader) reader = lines_new(fd, start_block->offset, search->corpus->cancel);
    gint64 covered = 0;
    for (struct line line; lines_next(reader, &line);) {
        line.number += start_block->number - 1;
        if (line.number > search->lines.last)
            break;
        if (line.number < search->lines.first)
            continue;
        size_t repeated = line.is_rest ? MIN((size_t)(covered - line.offset), line.length) : 0;
        covered = line.offset + line.length;
        text_append_safe(g_string_truncate(safe, 0), line.text + repeated, line.length - repeated);
        if (!add_line(cursor, &line, safe))
            break;
    }
    return lines_check(reader, error);
}

/* A call for what comes next. It starts a new range where it can, as that is quicker to reach. */
static void append_next_call(const struct search *search, const struct page_cursor *cursor,
                             gint64 count, GString *out)
{
    g_autofree char *lines =
        g_strdup_printf("%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT,
                        cursor->ends_in_line ? search->lines.first : cursor->last + 1,
                        MIN(search->lines.last, count));
    g_autofree char *page =
        cursor->ends_in_line ? g_strdup_printf("%" G_GINT64_FORMAT, cursor->page + 1) : NULL;
    g_autofree char *call =
        json_format("{source: %s, lines: %s, page: %r}", only_document(search)->name, lines, page);
    g_string_append_printf(out, "%s\nctx_search(%s)", cursor->ends_in_line ? "…" : "", call);
}

bool search_read(const struct search *search, GString *out, GError **error)
{
    struct document *document = only_document(search);
    g_autofree char *name = text_excerpt(document->name, NAME_BYTES);
    struct line start_block;
    gint64 count = 0;
    auto_fd int fd = document_open(search->corpus, document);
    if (fd >= 0 && !find_line(search, fd, search->lines.first, &start_block, &count, error))
        return false;
    if (count == 0) {
        text_append_line(out, "%s has no text.", name);
        return true;
    }

    g_autoptr(GString) text = g_string_new(NULL);
    gint64 room = (gint64)search->max_bytes - FRAME_BYTES - 2 * strlen(document->name);
    struct page_cursor cursor = {MAX(room, MIN_PAGE_BYTES), 1, search->page, text};
    if (!fill_page(search, fd, &start_block, &cursor, error))
        return false;
    if (text->len == 0)
        return fail(error, ERROR_BAD_ARGUMENTS, "%s has only %" G_GINT64_FORMAT " line%s", name,
                    count, text_plural(count));
    if (cursor.page < search->page)
        return fail(error, ERROR_BAD_ARGUMENTS, "the last page of those lines is %" G_GINT64_FORMAT,
                    cursor.page);

    text_append_line(out,
                     "%s lines %" G_GINT64_FORMAT "-%" G_GINT64_FORMAT " of %" G_GINT64_FORMAT "%s",
                     name, cursor.first, cursor.last, count, text->str);
    if (cursor.is_full)
        append_next_call(search, &cursor, count, out);
    return true;
}
