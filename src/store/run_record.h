/* The record of a run, which also makes its output a source. */
#pragma once

#include "store/store.h"

struct run_record {
    gint64 id;
    const char *caller;
    const char *tool;
    const char *language; /* may be NULL, as may `script` */
    const char *script;
    const char *ending;
    bool failed;
    gint64 duration_ms;
    gint64 output_bytes; /* as produced */
    const char *reply;

    /* The output: `bytes` of `text`, or a `file` to move into the store, or neither if it is at
     * store_path() already. */
    gint64 bytes;
    const char *text;
    const char *file;
    guint64 checksum; /* of a file; that of `text` is worked out here */
    bool is_binary;
    bool is_growing; /* a job's: saving the same id again brings the record up to date */
};

/* Copies the record and saves it from a thread. `done` may be NULL, as for store_write(). */
void run_record_save(struct store *store, const struct run_record *record, store_done_fn *done,
                     void *data);

/* The same for code that may block, on a connection from store_connect(). */
bool run_record_save_now(struct store *store, sqlite3 *db, const struct run_record *record,
                         GError **error);

/* Finds which of the runs `ids` (gint64, borrowed) failed, in that order. One whose record cannot
 * be read is left out. */
struct run_failure {
    gint64 id;
    char *ending;
};
typedef void run_failures_fn(const GArray *failures, void *user);
void run_record_find_failures(struct store *store, const GArray *ids, run_failures_fn *on_done,
                              void *user);
