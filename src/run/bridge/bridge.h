/* What a script may ask of the server while it runs: `tools`, `ctx` and `sluice call`.
 * Each run has a bridge of its own. All that arrives on it is untrusted, and bounded. */
#pragma once

#include "run/run.h"

struct bridge;

/* What it allows follows from the script's language and mode, and from the workspace's caller. */
struct bridge *bridge_new(struct workspace *workspace, struct config *config,
                          const struct script *script, gint64 run_id);

/* Gives the script its way in: *fd, to be its descriptor 3, or -1; and, except for the isolate, a
 * "name=value" for its environment. Both are the caller's to release. */
bool bridge_open(struct bridge *bridge, int *fd, char **variable, GError **error);

/* Why the isolate says that its script failed, or NULL. */
const char *bridge_failure(const struct bridge *bridge);

/* Cancels what is in progress and frees the bridge, having added its notes and images to `result`.
 * Returns true if that is done already. Otherwise on_ended fires once it is. */
bool bridge_end(struct bridge *bridge, struct run_result *result, loop_fn *on_ended, void *user);
