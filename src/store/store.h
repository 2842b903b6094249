/* A project's store: a database of runs and sources (schema.sql), and their bytes in files.
 * Several processes share it. It touches the disk only when used, and is made again if deleted. */
#pragma once

#include "base/loop.h"
#include "config/config.h"
#include "db/db.h"

struct store;

/* The folder, in store_folder(), for what hooks note of conversations. */
#define STORE_CONVERSATIONS "conversations"

/* And the one that counts the saves of each value (saved_values.c). */
#define STORE_SAVES "saves"

/* `caller` is NULL for the local user. Each of a gateway's callers has a store of its own. */
struct store *store_new(const struct project *project, const char *caller);

/* The local user's stores that hold a database, of all projects. */
GPtrArray *store_list(void);

/* The gateway's callers that have a store beside the local user's; NULL if none. */
GStrv store_callers(const struct store *store);

/* Freed once the work that was queued has been done; run the loop to let it finish. */
void store_free(struct store *store);

/* Sets the age and size past which the oldest sources are dropped. */
void store_set_limits(struct store *store, const struct limits *limits);

/* These five never wait for a lock, and any thread may call them. */
const char *store_folder(const struct store *store);
char *store_path(const struct store *store, gint64 id);   /* of a source's bytes */
gint64 store_new_id(struct store *store, GError **error); /* never given before; 0 on failure */
gint64 store_parse_id(const char *text);                  /* 12 for "r12"; 0 if it is no id */
struct store_name {
    char text[24];
} store_name(gint64 id); /* "r12" */

/* Tells the store in `folder` from any that was there before it, for what is kept elsewhere under
 * the id of a run. It is "" for a store that 0.1 began. A damaged one is replaced, with the error
 * STORE_DAMAGED. Blocks. */
char *store_identity(const char *folder, GError **error);

/* Opens a source's bytes to read them; NOT_FOUND if there are none. Any thread may call it. */
int store_open(const struct store *store, gint64 id, GError **error);

/* `error` is NULL on success. May be NULL for a write, whose failure store_take_fault() reports. */
typedef void store_done_fn(const GError *error, void *data);

/* Runs `work` on a thread, in a transaction, after the writes queued before it. Keep it short:
 * other processes wait for the lock, and replies wait for this queue. */
void store_write(struct store *store, db_work_fn *work, store_done_fn *done, void *data);

/* Runs `work` on a thread with a connection of its own, once the writes queued before it are in.
 * It may take long, and may write too, through short db_transact()s. */
void store_read(struct store *store, db_work_fn *work, store_done_fn *done, void *data);

/* A connection for code that may block: commands and hooks. */
sqlite3 *store_connect(struct store *store, GError **error);

/* Reads the whole database, to see that it is sound. Blocks. */
bool store_check(sqlite3 *db, GError **error);

/* Says that sources have grown by this much, so that the size limit is checked in good time. */
void store_note_growth(struct store *store, gint64 bytes);

/* The failure of a write that nobody waited for is kept, for the next reply to mention once. */
void store_keep_fault(struct store *store, const GError *error);
GError *store_take_fault(struct store *store);

/* Inside a write: removes a source's rows and, after the commit, its file. */
bool store_remove(sqlite3 *db, gint64 id, GError **error);

/* Removes every source and run, or the database itself if it is damaged. Ids carry on. Blocks. */
bool store_purge(struct store *store, gint64 *freed_bytes, GError **error);
