/* PCRE2 is used directly, not through GRegex, which can neither limit a match nor take text that is
 * not valid UTF-8. */
#include "store/search.h"

#include "base/fd.h"
#include "base/text.h"
#include "store/document.h"
#include "store/snippet.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MATCHES_PER_PAGE = 40,
    LINE_BYTES = 240,
    TITLE_BYTES = 150,
    HEAD_BYTES = 110,

    /* PCRE2 limits the work done from one starting place, but not the number of places. So a long
     * line is tried a stretch at a time, and the clock is read in between. */
    STEPS_PER_PLACE = 2 * 1000 * 1000,
    STRETCH_BYTES = 256,
    TRIES_PER_CLOCK = 64,
    BASE_BUDGET_MS = 3000,
    BYTES_PER_MS = 5000, /* the slowest that a pattern may be beyond that */
    JIT_STACK_BYTES = 8 << 20,
};

struct grep {
    const struct search *search;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    bool is_plain; /* so it cannot match across lines, and many can be tried at once */

    gint64 started_ms, tries, bytes;
    gint64 total, document_count, per_page;
    GString *page;

    struct document *document;
    bool has_matched, has_title;
    gint64 covered; /* the offset up to which a long line has been dealt with */
};

static gint64 processor_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * (gint64)1000 + now.tv_nsec / 1000000;
}

/* Where the first match at or after `from` starts; -1 if there is none, or with *error set. */
static ssize_t find_in_line(struct grep *grep, const struct line *line, size_t from, GError **error)
{
    guint32 options = (line->is_rest ? PCRE2_NOTBOL : 0) | (line->is_cut ? PCRE2_NOTEOL : 0);
    int result;
    do {
        size_t to = grep->is_plain ? line->length
                                   : text_cut(line->text, line->length, from + STRETCH_BYTES);
        pcre2_set_offset_limit(grep->context, to);
        result = pcre2_match(grep->code, (PCRE2_SPTR)line->text, line->length, from, options,
                             grep->match, grep->context);
        grep->bytes += to - from + 1;
        if (++grep->tries % TRIES_PER_CLOCK == 0 &&
            processor_ms() - grep->started_ms > BASE_BUDGET_MS + grep->bytes / BYTES_PER_MS)
            result = PCRE2_ERROR_MATCHLIMIT;
        from = to;
    } while (result == PCRE2_ERROR_NOMATCH && from < line->length);

    if (result < PCRE2_ERROR_NOMATCH)
        fail(error, ERROR_TIMEOUT,
             "the pattern ran away at %s:%" G_GINT64_FORMAT "; avoid nested or leading repeats "
             "such as (a+)+ and .*",
             grep->document->name, line->number);
    return result < 0 ? -1 : (ssize_t)pcre2_get_ovector_pointer(grep->match)[0];
}

static size_t line_bytes(const struct search *search)
{
    return MIN(LINE_BYTES, (search->max_bytes - HEAD_BYTES) / 2);
}

static void take_match(struct grep *grep, const struct line *line, size_t start)
{
    grep->document_count += !grep->has_matched;
    grep->has_matched = true;
    if (grep->total++ / grep->per_page != grep->search->page - 1)
        return;
    size_t max_bytes = line_bytes(grep->search);
    if (!grep->has_title) {
        g_string_append(grep->page, grep->page->len ? "\n\n" : "");
        document_append_title(grep->document, NULL, NULL, MIN(TITLE_BYTES, max_bytes), grep->page);
        grep->has_title = true;
    }
    snippet_append_line(line, start, max_bytes, grep->page);
}

/* A line too long to show counts again for each match that the last one's window left out. */
static bool grep_line(struct grep *grep, const struct line *line, GError **error)
{
    size_t window = line_bytes(grep->search) / 2;
    bool is_long = line->is_rest || line->length > LINE_BYTES - 32;
    size_t from = line->is_rest ? CLAMP(grep->covered - line->offset, 0, (gint64)line->length) : 0;
    for (ssize_t start; (start = find_in_line(grep, line, from, error)) >= 0;) {
        take_match(grep, line, start);
        if (!is_long)
            break;
        size_t end = pcre2_get_ovector_pointer(grep->match)[1];
        from = text_cut(line->text, line->length, MAX(end, start + window));
        grep->covered = line->offset + from;
        if (from == line->length)
            break;
    }
    return !*error;
}

static bool grep_block(struct grep *grep, const struct line *block, GError **error)
{
    struct line_range range = grep->search->lines;
    gint64 number = block->number;
    for (size_t at = 0; at < block->length; number++) {
        if (grep->is_plain) {
            ssize_t start = find_in_line(grep, block, at, error);
            if (start < 0)
                break;
            const char *before = memrchr(block->text + at, '\n', start - at);
            size_t skipped = before ? before + 1 - (block->text + at) : 0;
            number += lines_count(block->text + at, skipped);
            at += skipped;
        }
        const char *text = block->text + at, *newline = memchr(text, '\n', block->length - at);
        size_t length = newline ? (size_t)(newline - text) : block->length - at;
        struct line line = {text,
                            length - (newline && length > 0 && newline[-1] == '\r'),
                            block->offset + at,
                            number,
                            block->is_rest && at == 0,
                            block->is_cut};
        if (number >= range.first && number <= range.last && !grep_line(grep, &line, error))
            break;
        at += length + 1;
    }
    return !*error;
}

static bool grep_document(struct grep *grep, struct document *document, GError **error)
{
    const struct search *search = grep->search;
    auto_fd int fd = document_open(search->corpus, document);
    if (fd < 0)
        return true;
    grep->document = document;
    grep->has_matched = grep->has_title = false;
    grep->covered = 0;
    g_autoptr(LineReader) reader = lines_open(fd, document->start, search->corpus->cancel);
    for (struct line block; lines_next_block(reader, &block) && block.number <= search->lines.last;)
        if (!grep_block(grep, &block, error))
            return false;
    return lines_check(reader, error);
}

static bool grep_corpus(struct grep *grep, GError **error)
{
    pcre2_jit_stack *stack = pcre2_jit_stack_create(32 << 10, JIT_STACK_BYTES, NULL);
    grep->match = pcre2_match_data_create(1, NULL);
    grep->context = pcre2_match_context_create(NULL);
    pcre2_jit_compile(grep->code, PCRE2_JIT_COMPLETE);
    pcre2_jit_stack_assign(grep->context, NULL, stack);
    pcre2_set_match_limit(grep->context, STEPS_PER_PLACE);
    grep->started_ms = processor_ms();

    each_document(document, grep->search->corpus) {
        if (!grep_document(grep, document, error))
            break;
    }
    pcre2_match_context_free(grep->context);
    pcre2_match_data_free(grep->match);
    pcre2_jit_stack_free(stack);
    return !*error;
}

/* Appends the matches, if the pattern is valid and there are any. `how` ends the first line. */
static bool grep_as(const struct search *search, const char *pattern, guint32 options,
                    const char *how, GString *out, GError **error)
{
    int fault;
    size_t fault_offset;
    g_autoptr(GString) page = g_string_new(NULL);
    struct grep grep = {
        .search = search,
        .code =
            pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                          options | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_USE_OFFSET_LIMIT,
                          &fault, &fault_offset, NULL),
        .is_plain = options & PCRE2_LITERAL,
        .per_page = CLAMP((search->max_bytes - HEAD_BYTES) / (LINE_BYTES + TITLE_BYTES + 3), 1,
                          MATCHES_PER_PAGE),
        .page = page,
    };
    bool ok = !grep.code || grep_corpus(&grep, error);
    pcre2_code_free(grep.code);
    if (!ok || grep.total == 0)
        return ok;

    text_append_line(out, "%" G_GINT64_FORMAT " match%s in %" G_GINT64_FORMAT " source%s%s",
                     grep.total, grep.total == 1 ? "" : "es", grep.document_count,
                     text_plural(grep.document_count), how);
    search_append_page(search, grep.total, grep.per_page, out);
    g_string_append_printf(out, "%s%s", page->len ? "\n\n" : "", page->str);
    return true;
}

bool search_text(const struct search *search, const char *text, GString *out, GError **error)
{
    g_autofree char *copy = g_strstrip(g_strdup(text));
    bool is_quoted = strlen(copy) > 2 && *copy == '"' && g_str_has_suffix(copy, "\"");
    copy[strlen(copy) - is_quoted] = '\0';
    return grep_as(search, copy + is_quoted, PCRE2_LITERAL | PCRE2_CASELESS, " as plain text", out,
                   error);
}

/* Why a pattern is no regular expression, as the end of a sentence; else "". */
static char *describe_fault(const char *pattern)
{
    int fault;
    size_t offset;
    PCRE2_UCHAR message[80] = "";
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &fault, &offset, NULL);
    pcre2_get_error_message(fault, message, sizeof message);
    pcre2_code_free(code);
    return code ? g_strdup("")
                : g_strdup_printf(" as plain text; it is no regular expression (%s)", message);
}

bool search_grep(const struct search *search, const char *pattern, GString *out, GError **error)
{
    if (strchr(pattern, '\n'))
        return fail(error, ERROR_BAD_ARGUMENTS,
                    "grep matches one line at a time; remove the newline");
    bool is_plain = !strpbrk(pattern, "\\^$.[|()?*+{");
    g_autoptr(GString) alternatives = g_string_new(pattern); /* as grep(1) writes them: a\|b */
    const struct {
        bool applies;
        const char *pattern;
        guint32 options;
        const char *how;
    } readings[] = {
        {true, pattern, is_plain ? PCRE2_LITERAL : 0, ""},
        {!is_plain, pattern, PCRE2_LITERAL, " as plain text"},
        {g_string_replace(alternatives, "\\|", "|", 0) > 0, alternatives->str, 0, " with \\| as |"},
    };

    size_t length = out->len;
    for (size_t i = 0; i < G_N_ELEMENTS(readings) && out->len == length; i++)
        if (readings[i].applies &&
            !grep_as(search, readings[i].pattern, readings[i].options, readings[i].how, out, error))
            return false;
    if (out->len == length) {
        guint count = search->corpus->documents->len;
        g_autofree char *fault = describe_fault(pattern);
        text_append_line(out, "No line matches in %u source%s%s.", count, text_plural(count),
                         fault);
    }
    return true;
}
