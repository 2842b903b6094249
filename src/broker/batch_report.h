/* How far a staged batch has got, and the words for it. */
#pragma once

#include "audit/batch.h"

guint batch_count_done(const struct batch *batch);
bool batch_is_complete(const struct batch *batch);

/* Whether another request, in any process, is sending it just now. */
bool batch_is_under_way(const struct batch *batch);

/* Whether any call can still be sent. A batch stops for good at a call that failed or whose outcome
 * is unknown, since those after it may depend on it. */
bool batch_is_ready(const struct batch *batch);
bool batch_has_stopped(const struct batch *batch); /* at such a call, for a known cause */

/* A line on what was done, failed, unknown and not sent, and another on why it stopped. */
char *batch_report(const struct batch *batch);

/* For a batch that is not ready, or that the request `discards`. */
const char *batch_why_nothing_is_sent(const struct batch *batch, bool discards);

/* Adds a line on a batch that has expired or was purged. */
void batch_explain_fate(const struct batch *batch, GString *text);
