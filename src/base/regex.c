#include "base/regex.h"

#include "base/loop.h"
#include "base/text.h"
#include "platform/clock.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    /* PCRE2 limits the work done from one starting place, but not the number of places. So a long
     * text is tried a chunk at a time, and the clock is read in between. */
    STEPS_PER_PLACE = 2 * 1000 * 1000,
    CHUNK_BYTES = 256,
    BASE_BUDGET_MS = 3000,
    BYTES_PER_MS = 5000, /* the slowest that a pattern may be beyond that */
    JIT_STACK_BYTES = 8 << 20,
};

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    bool is_literal;

    gint64 started_ms; /* of processor time */
    gint64 checked_ms; /* by the steady clock */
    gint64 bytes;
};

struct regex *regex_new(const char *pattern, enum regex_options options, GError **error)
{
    guint32 flags = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_USE_OFFSET_LIMIT |
                    (options & REGEX_LITERAL ? PCRE2_LITERAL : 0) |
                    (options & REGEX_CASELESS ? PCRE2_CASELESS : 0) |
                    (options & REGEX_MULTILINE ? PCRE2_MULTILINE : 0);
    int fault;
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, flags, &fault, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[80] = "";
        pcre2_get_error_message(fault, message, sizeof message);
        fail(error, ERROR_BAD_ARGUMENTS, "%s", message);
        return NULL;
    }

    struct regex *regex = g_new(struct regex, 1);
    *regex = (struct regex){
        .code = code,
        .match = pcre2_match_data_create(1, NULL),
        .context = pcre2_match_context_create(NULL),
        .stack = pcre2_jit_stack_create(32 << 10, JIT_STACK_BYTES, NULL),
        .is_literal = options & REGEX_LITERAL,
    };
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    pcre2_jit_stack_assign(regex->context, NULL, regex->stack);
    pcre2_set_match_limit(regex->context, STEPS_PER_PLACE);
    return regex;
}

void regex_free(struct regex *regex)
{
    if (!regex)
        return;
    pcre2_jit_stack_free(regex->stack);
    pcre2_match_context_free(regex->context);
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
    g_free(regex);
}

void regex_start_budget(struct regex *regex)
{
    regex->started_ms = clock_thread_ms();
    regex->bytes = 0;
}

/* Processor time costs a system call to read, and the steady clock does not. */
static bool is_over_budget(struct regex *regex)
{
    gint64 now_ms = clock_steady_ms();
    if (now_ms == regex->checked_ms)
        return false;
    regex->checked_ms = now_ms;
    return clock_thread_ms() - regex->started_ms > BASE_BUDGET_MS + regex->bytes / BYTES_PER_MS;
}

gssize regex_find(struct regex *regex, struct regex_subject subject, size_t from)
{
    guint32 flags =
        (subject.starts_mid_line ? PCRE2_NOTBOL : 0) | (subject.ends_mid_line ? PCRE2_NOTEOL : 0);
    int result;
    do {
        size_t to = regex->is_literal ? subject.length
                                      : text_cut(subject.text, subject.length, from + CHUNK_BYTES);
        pcre2_set_offset_limit(regex->context, to);
        result = pcre2_match(regex->code, (PCRE2_SPTR)subject.text, subject.length, from, flags,
                             regex->match, regex->context);
        regex->bytes += to - from + 1;
        if (is_over_budget(regex))
            return REGEX_RAN_AWAY;
        from = to;
    } while (result == PCRE2_ERROR_NOMATCH && from < subject.length);

    return result >= 0                     ? (gssize)pcre2_get_ovector_pointer(regex->match)[0]
           : result == PCRE2_ERROR_NOMATCH ? REGEX_NO_MATCH
                                           : REGEX_RAN_AWAY;
}

size_t regex_match_end(const struct regex *regex)
{
    return pcre2_get_ovector_pointer(regex->match)[1];
}
