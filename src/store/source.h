/* Takes one source out of the store. */
#pragma once

#include "store/store.h"

/* `name` is an id, a label, a URL or an indexed path, and `path` is what it would be as a path
 * (project_resolve()). Fails with NOT_FOUND if that is no source, and with CONFLICT if it is two,
 * or a running job. For commands: it runs the loop until it is done. */
bool source_removal_run(struct store *store, const char *name, const char *path, GError **error);
