/* The database behind the audit log, approvals and staged batches (audit_db.sql). They share one,
 * so that an approval is spent, or a step of a batch claimed, in the transaction that records it.
 *
 * SQLite drops the transactions of a damaged WAL without a word, so a counter outside it has the
 * number of the last record. A transaction that finds the log behind that counter first records the
 * loss, and voids every open batch and approval, since any of them may have been used. */
#pragma once

#include "store/store.h"

struct ledger;

/* Touches the disk only when used. It is freed once what was queued has been written. */
struct ledger *ledger_new(const char *project);
void ledger_free(struct ledger *ledger);

/* Sets the age past which the project's batches and approvals are dropped. */
void ledger_set_limits(struct ledger *ledger, const struct limits *limits);

/* Runs `work` on a thread, in a transaction, after all that was queued before it. Once `done`
 * reports success, the transaction survives a crash; with the second, a power cut too. */
void ledger_write(struct ledger *ledger, db_work_fn *work, store_done_fn *done, void *data);
void ledger_write_durably(struct ledger *ledger, db_work_fn *work, store_done_fn *done, void *data);

/* The records whose failure stops nothing. Those that cannot be written are counted, and the next
 * transaction of any process records the gap. */
enum note_kind {
    NOTE_RUN,
    NOTE_CALL,    /* a read, or what was not sent */
    NOTE_OUTCOME, /* of a write */
    NOTE_KINDS,
};

/* Takes a record and appends it shortly, along with others. Nothing waits for it. */
void ledger_note(struct ledger *ledger, enum note_kind kind, char *record);

/* Counts a record that a failed ledger_write() was to append. */
void ledger_note_missed(struct ledger *ledger, enum note_kind kind);

/* The rest blocks. */

/* Drops a caller's requests for approval and batches, or with a `run_id` only that batch. What was
 * sent stays on record. Returns how many went, or -1. */
int ledger_purge(const char *project, const char *caller, gint64 run_id, GError **error);

/* For the ledger's own parts. */

/* A connection for reading; to an archive, unless that is NULL. */
sqlite3 *ledger_connect(const char *archive, GError **error);

/* A durable transaction on a connection of its own. */
bool ledger_transact(db_work_fn *work, void *data, GError **error);

/* Gives an error of the live log's that reports damage its way out. Returns false. */
bool ledger_add_remedy(GError **error);

/* The number of the last record that was ever acknowledged. */
gint64 ledger_last_seq(void);

/* Inside a transaction: adds a record, which is a JSON object, to the end of the chain. */
bool ledger_append(sqlite3 *db, const char *record, GError **error);

/* The hash of record number `seq`, given the hash of the one before ("" for the first). */
char *ledger_hash(const char *previous, gint64 seq, const char *record);
