/* What the reply to a draft run says beyond its list of changes. */
#pragma once

#include "run/workspace.h"

/* Stores the diff under an id of its own, and says how to apply it. */
void draft_notes_offer(GString *notes, struct workspace *workspace, gint64 run_id,
                       const GString *diff);
