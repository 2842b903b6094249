/* The database behind the audit log, approvals and staged batches (ledger.sql). They share one, so
 * that an approval is spent, or a step of a batch claimed, in the transaction that records it. */
#pragma once

#include "store/store.h"

struct ledger;

/* Touches the disk only when used. It is freed once what was queued has been written. */
struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);

/* Runs `work` on a thread, in a transaction, after all that was queued before it. Once `done`
 * reports success, the transaction survives a crash; with the second, a power cut too. */
void ledger_write(struct ledger *ledger, db_work_fn *work, store_done_fn *done, void *data);
void ledger_write_durably(struct ledger *ledger, db_work_fn *work, store_done_fn *done, void *data);

/* Takes a record and appends it shortly, along with others. Nothing waits for it. */
void ledger_note(struct ledger *ledger, char *record);

/* These block. */

sqlite3 *ledger_connect(GError **error);

/* Inside a transaction: adds a record, which is a JSON object, to the end of the chain. */
bool ledger_append(sqlite3 *db, const char *record, GError **error);

/* The hash of record number `seq`, given the hash of the one before ("" for the first). */
char *ledger_hash(const char *previous, gint64 seq, const char *record);
