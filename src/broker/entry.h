/* From an entry of the configuration to the program or address that it means. */
#pragma once

#include "base/config.h"
#include "mcp/endpoint.h"

/* Expands an entry of "mcpServers". Fails with BAD_CONFIG. */
const struct mcp_endpoint *entry_endpoint(const struct upstream_config *entry,
                                          const struct project *project, GError **error);
