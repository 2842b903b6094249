/* Tells of the refs that a run deleted or rewound, and how to restore them. */
#pragma once

#include "base/error.h"

/* Each of `kept` is "ID NAME\nFOLDER", as git_kept_refs.h gave them. Adds lines to `notes`, for
 * commands run in `root`. Blocks. */
void git_report_refs(char *const *kept, const char *root, GString *notes);
