/* What scripts keep for later runs (ctx.save), as JSON text. It expires as sources do. */
#pragma once

#include "store/store.h"

/* `json` is borrowed. It is NULL after a save, on failure, or if nothing has that name. */
typedef void values_fn(const char *json, const GError *error, void *user);

/* Takes `json`; NULL forgets the name. Fails with TOO_LARGE, keeping what was there, if the name,
 * the value or all values together would pass their limit. */
void values_save(struct store *store, const char *name, char *json, values_fn *on_done, void *user);

/* Fails with STORE_DAMAGED rather than give anything but what was last saved. */
void values_load(struct store *store, const char *name, values_fn *on_done, void *user);

/* Inside a write: drops those that were saved before `oldest_ms`. */
bool values_expire(const struct store *store, sqlite3 *db, gint64 oldest_ms, GError **error);

/* Reads every value, and adds a GError to `faults` for each that is damaged. Blocks. */
void values_check(const struct store *store, sqlite3 *db, GPtrArray *faults);
