/* Staged calls on disk: the tables `batches` and `steps` of the ledger. What takes a database runs
 * inside one of the ledger's transactions. */
#pragma once

#include "store/db.h"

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
};

struct batch {
    char *project;
    char *caller;
    gint64 run_id;

    gint64 id; /* in the ledger; 0 if it is not there */
    enum batch_state state;
    gint64 created_ms;
    GArray *steps; /* of struct batch_step */
};

struct batch *batch_new(const char *project, const char *caller, gint64 run_id);
void batch_free(struct batch *batch);

/* Takes `arguments`. */
void batch_add(struct batch *batch, const char *tool, char *arguments);
#define batch_step(batch, index) (&g_array_index((batch)->steps, struct batch_step, index))

/* "github.close_issue ×3, github.comment": the tools called from index `first` on, in brief. */
char *batch_summary(const struct batch *batch, guint first);

/* Saving also drops every batch that is older than keep_ms. */
bool batch_save(sqlite3 *db, const struct batch *batch, gint64 keep_ms, GError **error);

/* Reads what the ledger now has for the batch's project, caller and run. */
bool batch_load(sqlite3 *db, struct batch *batch, GError **error);

bool batch_discard(sqlite3 *db, const struct batch *batch, GError **error);

/* Wins the one right to send a step, and marks it unknown until it is settled. Fails with CONFLICT
 * unless it is unclaimed and the step before it is done. Positions start at 1. */
bool batch_claim(sqlite3 *db, gint64 id, int position, GError **error);
bool batch_settle(sqlite3 *db, gint64 id, int position, enum step_state state, const GError *cause,
                  GError **error);
