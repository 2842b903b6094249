/* One pass over a stretch of the file, which sorts its lines into kinds (line_similarity.h) and
 * counts them. Only the first line of a kind is read for clues, which is what makes it quick. */
#pragma once

#include "preview/excerpt.h"

enum {
    CENSUS_SPARE_KINDS = 8
};

struct kind {
    guint32 hash;
    struct clue clue;
    gint64 count;
    struct spot first, last;
    bool is_outlier; /* the few lines of a common kind that have another number (outlier.h) */
};

struct census {
    struct spot start, end;
    gint64 lines;

    /* Past some thousands of kinds, only those that may tell of failure are added. */
    GArray *kinds;
    guint16 *slots; /* a hash table of indexes into `kinds`, plus one */
    guint8 *sieve;  /* a bit for each hash in it, which turns most others away within the cache */
    guint16 wanted_alarms;
    int alarm_counts[LIKENESS_ALARMS];
};

/* The census starts zeroed. */
bool census_take(struct census *census, const struct part *part, GError **error);
void census_clear(struct census *census);
typedef struct census Census;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Census, census_clear)

/* NULL if no such line was counted. */
struct kind *census_find(const struct census *census, guint32 hash);

/* Adds a kind, or adds to the one that has its hash. There is room for CENSUS_SPARE_KINDS. */
void census_add(struct census *census, const struct kind *added);
