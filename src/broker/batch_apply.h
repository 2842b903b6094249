/* Carrying out what a run staged: loading the batch, asking once, and sending it in order. */
#pragma once

#include "audit/batch.h"
#include "broker/call.h"
#include "store/store.h"

struct batch_apply;

/* The caller's strings must outlast it. Free it only between operations. */
struct batch_apply *batch_apply_new(struct broker *broker, const struct caller *caller,
                                    gint64 run_id);
void batch_apply_free(struct batch_apply *apply);

/* As of the last operation. Its id is 0 if the run staged nothing. */
const struct batch *batch_apply_batch(const struct batch_apply *apply);

/* Whether another request, in any process, is sending it just now. */
bool batch_apply_is_under_way(const struct batch_apply *apply);

/* Whether any call can still be sent. A batch stops for good at a call that failed or whose outcome
 * is unknown, since those after it may depend on it. */
bool batch_apply_is_ready(const struct batch_apply *apply);
bool batch_apply_has_stopped(
    const struct batch_apply *apply); /* at such a call, for a known cause */
bool batch_apply_is_complete(const struct batch_apply *apply);

/* A line on what was done, failed, unknown and not sent, and another on why it stopped. */
char *batch_apply_report(const struct batch_apply *apply);

/* The tools that batch_apply_send() called; NULL if none. */
char *batch_apply_called(const struct batch_apply *apply);

/* The operations, one at a time and in this order. Each calls `done` once, on a later turn. */
void batch_apply_load(struct batch_apply *apply, store_done_fn *done, void *user);
void batch_apply_discard(struct batch_apply *apply, store_done_fn *done, void *user);

/* For a batch that is ready. Checks every call that remains, asks if any needs approval, and
 * takes hold of the batch. Another request may have come first, so see if it is still ready. */
void batch_apply_approve(struct batch_apply *apply, store_done_fn *done, void *user);

/* Stops at the first failure, which is what `done` gets. Positions start at 1. */
typedef void batch_apply_sent_fn(int position, const struct call_result *result, void *user);
void batch_apply_send(struct batch_apply *apply, batch_apply_sent_fn *on_sent, store_done_fn *done,
                      void *user);
