/* Staged calls on disk: the tables `batches` and `steps` of the audit database. What takes a
 * database runs inside one of the audit database's transactions. */
#pragma once

#include "broker/broker.h"
#include "db/db.h"

enum step_state {
    STEP_STAGED,
    STEP_DONE,
    STEP_FAILED,
    STEP_UNKNOWN,
};

struct batch_step {
    char *tool;
    char *arguments; /* JSON; NULL once the step has been claimed */
    enum step_state state;
    char *error;
};

enum batch_state {
    BATCH_OPEN,
    BATCH_FAILED, /* its script did, so it may be incomplete */
    BATCH_DISCARDED,
    BATCH_VOID, /* the log lost records, so any of its steps may have been sent */
};

struct batch {
    char *project;
    char *caller;
    char *store_folder;
    gint64 run_id;

    gint64 id; /* in the audit database; 0 if it is not there */
    enum batch_state state;
    gint64 created_ms;
    GArray *steps; /* of struct batch_step */

    bool is_held_elsewhere; /* by a request that is alive, in this process or another */
    int hold;               /* a descriptor while we hold it, else -1 */

    /* All that is left of a batch that has been dropped. */
    char *fate; /* "expired" or "purged"; else NULL */
    int step_count, claimed_count;
};

struct batch *batch_new(const struct project *project, const struct caller *caller, gint64 run_id);
void batch_free(struct batch *batch);

/* Takes `arguments`. */
void batch_add(struct batch *batch, const char *tool, char *arguments);
#define batch_step(batch, index) (&g_array_index((batch)->steps, struct batch_step, index))

/* "github.close_issue ×3, github.comment": the tools of the steps with indexes from `first` up to
 * `end`, in brief. */
char *batch_summary(const struct batch *batch, guint first, guint end);

bool batch_save(sqlite3 *db, const struct batch *batch, gint64 keep_ms, GError **error);

/* Reads what the audit database now has for the batch's project, caller, store and run. If that is
 * nothing, or on failure, the steps stay as they were. */
bool batch_load(sqlite3 *db, struct batch *batch, GError **error);

/* Loads it and, unless another has it, holds it until batch_free() or the death of the process.
 * That is how others tell a call that is on its way from one whose sender has died. */
bool batch_hold(sqlite3 *db, struct batch *batch, GError **error);

bool batch_discard(sqlite3 *db, const struct batch *batch, GError **error);

/* Wins the one right to send a step, and marks it unknown until it is settled. Fails with CONFLICT
 * unless it is unclaimed and the step before it is done. Positions start at 1. */
bool batch_claim(sqlite3 *db, const struct batch *batch, int position, GError **error);
bool batch_settle(sqlite3 *db, const struct batch *batch, int position, enum step_state state,
                  const GError *cause, GError **error);

/* Notes a step's outcome in memory alone. */
void batch_mark(struct batch *batch, guint index, enum step_state state, const GError *cause);

/* These drop batches, and record those that could still have been sent. Each batch expires by the
 * keepDays of its own project: `keep_ms`, unless that is 0, is now that of `project`. A `run_id` of
 * 0 purges all of a caller's; *count grows by the number purged. */
bool batch_expire(sqlite3 *db, const char *project, gint64 keep_ms, GError **error);
bool batch_purge(sqlite3 *db, const char *project, const char *caller, gint64 run_id, int *count,
                 GError **error);

/* Stops for good every batch that has a step left to send. */
bool batch_void_all(sqlite3 *db, GError **error);
