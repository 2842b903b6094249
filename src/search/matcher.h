/* Finds a query's terms in text that has no index, much faster than reading every word of it. It
 * agrees with the index on what matches. */
#pragma once

#include "search/query.h"

struct matcher;

/* Borrows the query, which must not change meanwhile. Free it with g_free(). */
struct matcher *matcher_new(const struct query *query);

struct matches {
    guint8 counts[QUERY_MAX_TERMS];  /* by term; they stop at 255 */
    guint32 starts[QUERY_MAX_TERMS]; /* of the first match, where there is one */
    int together;                    /* the most terms that one line holds */
    guint32 line_terms;              /* those on the line of the last match, which ended at `end` */
    size_t end;
};

/* Adds to `matches`, and returns whether it found any. */
bool matcher_count(const struct matcher *matcher, const char *text, size_t length,
                   struct matches *matches);
