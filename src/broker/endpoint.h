/* From an entry of the configuration to the program or address that it means. */
#pragma once

#include "base/config.h"
#include "mcp/client.h"

/* Expands an entry of "mcpServers". Fails with BAD_CONFIG. */
struct mcp_endpoint *endpoint_new(const struct upstream_config *entry,
                                  const struct project *project, GError **error);
void endpoint_free(struct mcp_endpoint *endpoint);
typedef struct mcp_endpoint Endpoint;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoint, endpoint_free)
