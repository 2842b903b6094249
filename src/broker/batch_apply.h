/* Carrying out what a run staged: loading the batch, asking once, and sending it in order. */
#pragma once

#include "audit/batch.h"
#include "broker/call.h"
#include "store/store.h"

struct shipment;

/* The caller's strings must outlast it. Free it only between operations. */
struct shipment *shipment_new(struct broker *broker, const struct caller *caller, gint64 run_id);
void shipment_free(struct shipment *shipment);

/* As of the last operation. Its id is 0 if the run staged nothing. */
const struct batch *shipment_batch(const struct shipment *shipment);

/* Whether another request, in any process, is sending it just now. */
bool shipment_is_under_way(const struct shipment *shipment);

/* Whether any call can still be sent. A batch stops for good at a call that failed or whose outcome
 * is unknown, since those after it may depend on it. */
bool shipment_is_ready(const struct shipment *shipment);
bool shipment_has_stopped(const struct shipment *shipment); /* at such a call, for a known cause */
bool shipment_is_complete(const struct shipment *shipment);

/* A line on what was done, failed, unknown and not sent, and another on why it stopped. */
char *shipment_report(const struct shipment *shipment);

/* The tools that shipment_send() called; NULL if none. */
char *shipment_called(const struct shipment *shipment);

/* The operations, one at a time and in this order. Each calls `done` once, on a later turn. */
void shipment_load(struct shipment *shipment, store_done_fn *done, void *user);
void shipment_discard(struct shipment *shipment, store_done_fn *done, void *user);

/* For a batch that is ready. Checks every call that remains, asks if any needs approval, and
 * takes hold of the batch. Another request may have come first, so see if it is still ready. */
void shipment_approve(struct shipment *shipment, store_done_fn *done, void *user);

/* Stops at the first failure, which is what `done` gets. Positions start at 1. */
typedef void shipment_sent_fn(int position, const struct call_result *result, void *user);
void shipment_send(struct shipment *shipment, shipment_sent_fn *on_sent, store_done_fn *done,
                   void *user);
