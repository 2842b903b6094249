/* The index of words. It only saves time: whatever is not in it is scanned, with the same result.
 * Blocks. */
#pragma once

#include "search/ranking.h"

/* Offers the ranking the matching passages of the documents that it can answer for, and adds those
 * documents to the set `answered`. `error` may not be NULL. */
bool word_index_find(sqlite3 *db, struct ranking *ranking, GHashTable *answered, GError **error);

/* Whether word_index_update() has anything to do. */
bool word_index_is_behind(const struct corpus *corpus);

/* Indexes the corpus's documents, but for the large and the growing, in short transactions. Stops
 * early after budget_ms, unless that is 0. Counts documents, atomically, in *done. */
bool word_index_update(sqlite3 *db, struct corpus *corpus, gint64 budget_ms, int *done,
                       GError **error);

/* Of what the index notes about a document. */
guint64 word_index_checksum(const struct document *document);
