/* Regular expressions from outside, which cannot run away. This is PCRE2 itself, since GRegex can
 * neither limit a match nor take text that is not valid UTF-8. Match off the loop. */
#pragma once

#include "base/error.h"

struct regex; /* for one thread at a time */

enum regex_options {
    REGEX_LITERAL = 1 << 0,
    REGEX_CASELESS = 1 << 1,
    REGEX_MULTILINE = 1 << 2,
};

/* Fails with what is wrong with the pattern, as a phrase. */
struct regex *regex_new(const char *pattern, enum regex_options options, GError **error);
void regex_free(struct regex *regex);
typedef struct regex Regex;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Regex, regex_free)

/* The searches that follow, all on this thread, share a few seconds of processor time, and a little
 * more for each byte that they get past. Call it before the first. */
void regex_start_budget(struct regex *regex);

struct regex_subject {
    const char *text;
    size_t length;
    bool starts_mid_line, ends_mid_line;
};

enum {
    REGEX_NO_MATCH = -1,
    REGEX_RAN_AWAY = -2,
};
#define REGEX_ADVICE "avoid nested or leading repeats such as (a+)+ and .*"

/* Where the first match at or after `from` starts, or one of the two above. */
gssize regex_find(struct regex *regex, struct regex_subject subject, size_t from);

/* Where the match just found ends. */
size_t regex_match_end(const struct regex *regex);
