/* Output on its way to the store. A little stays in memory; more streams to a file from a worker
 * thread, so memory does not grow with it. Escape codes and redrawn lines are removed as it
 * arrives, unless it is binary. */
#pragma once

#include "store/store.h"

struct spool;

/* With keep_bytes above 0, the oldest output is dropped to stay within it. */
struct spool *spool_new(struct store *store, gint64 keep_bytes);
void spool_free(struct spool *spool);

/* Returns false when the disk has fallen behind. The bytes are kept all the same, and a producer
 * that can pause should, until spool_when_drained() calls back. */
bool spool_add(struct spool *spool, const char *bytes, size_t length);
void spool_when_drained(struct spool *spool, loop_fn *on_drained, void *user);
