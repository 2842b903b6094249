/* An upstream program can write wherever the user can, even in a tool that "only reads". So a call
 * may not point one at Sluice's configuration or data. */
#pragma once

#include "base/json.h"
#include "config/config.h"
#include "mcp/endpoint.h"

/* Fails with DENIED if a string in `arguments`, taken whole as a path or a file: URL, leads to one
 * of those files. */
bool own_files_check(const struct config *config, const struct project *project,
                     const struct mcp_endpoint *endpoint, yyjson_val *arguments, GError **error);
