/* The database behind the audit log, approvals and staged batches (audit_db.sql). They share one,
 * so that an approval is spent, or a step of a batch claimed, in the transaction that records it.
 *
 * SQLite drops the transactions of a damaged WAL without a word, so a counter outside it has the
 * number of the last record. A transaction that finds the log behind that counter first records the
 * loss, and voids every open batch and approval, since any of them may have been used. */
#pragma once

#include "store/store.h"

struct audit_db;

/* Touches the disk only when used. It is freed once what was queued has been written. */
struct audit_db *audit_db_new(const char *project);
void audit_db_free(struct audit_db *audit_db);

/* Sets the age past which the project's batches and approvals are dropped. */
void audit_db_set_limits(struct audit_db *audit_db, const struct limits *limits);

/* Runs `work` on a thread, in a transaction, after all that was queued before it. Once `done`
 * reports success, the transaction survives a crash; with the second, a power cut too. */
void audit_db_write(struct audit_db *audit_db, db_work_fn *work, store_done_fn *done, void *data);
void audit_db_write_durably(struct audit_db *audit_db, db_work_fn *work, store_done_fn *done,
                            void *data);

/* The records whose failure stops nothing. Those that cannot be written are counted, and the next
 * transaction of any process records the gap. */
enum note_kind {
    NOTE_RUN,
    NOTE_CALL,    /* a read, or what was not sent */
    NOTE_OUTCOME, /* of a write */
    NOTE_KINDS,
};

/* Takes a record and appends it shortly, along with others. Nothing waits for it. */
void audit_db_note(struct audit_db *audit_db, enum note_kind kind, char *record);

/* Counts a record that a failed audit_db_write() was to append. */
void audit_db_note_missed(struct audit_db *audit_db, enum note_kind kind);

/* The rest blocks. */

/* Drops a caller's requests for approval and batches, or with a `run_id` only that batch. What was
 * sent stays on record. Returns how many went, or -1. */
int audit_db_purge(const char *project, const char *caller, gint64 run_id, GError **error);

/* For the audit database's own parts. */

/* A connection for reading; to an archive, unless that is NULL. */
sqlite3 *audit_db_connect(const char *archive, GError **error);

/* A durable transaction on a connection of its own. */
bool audit_db_transact(db_work_fn *work, void *data, GError **error);

/* Gives an error of the live log's that reports damage its way out. Returns false. */
bool audit_db_add_remedy(GError **error);

/* The number of the last record that was ever acknowledged. */
gint64 audit_db_last_seq(void);

/* Inside a transaction: adds a record, which is a JSON object, to the end of the chain. */
bool audit_db_append(sqlite3 *db, const char *record, GError **error);

/* The hash of record number `seq`, given the hash of the one before ("" for the first). */
char *audit_db_hash(const char *previous, gint64 seq, const char *record);
