/* Whether an HTTP API is up, found without calling it. */
#pragma once

#include "upstream/upstream.h"

/* Sends one OPTIONS for a path beneath `base_url` that is none of the API's, with no credential,
 * and follows no redirect: even a server that ignores the method has nothing to act on. Any answer
 * will do, other than a server's error. Fails with BAD_CONFIG if `base_url` is NULL. It has no time
 * limit but `cancel`. */
void http_probe_start(const struct mcp_endpoint *endpoint, const char *base_url,
                      struct cancel *cancel, upstream_refreshed_fn *on_probed, void *user);
