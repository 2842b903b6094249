/* What the reply to a draft run says beyond its list of changes. */
#pragma once

#include "run/workspace.h"

/* The messages of errors that only a draft causes, for a capture to seek. */
extern const char *const draft_error_messages[];

/* `found` has a bit for each of those that the run printed. */
void draft_notes_explain(GString *notes, guint found);

/* Stores the diff under an id of its own, and says how to apply it. */
void draft_notes_offer(GString *notes, struct workspace *workspace, gint64 run_id,
                       const GString *diff);
