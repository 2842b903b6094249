/* Counted copies of an endpoint, which requests and threads can keep after their client has gone.
 */
#pragma once

#include "mcp/client.h"

const struct mcp_endpoint *mcp_endpoint_copy(const struct mcp_endpoint *endpoint);
const struct mcp_endpoint *mcp_endpoint_ref(const struct mcp_endpoint *endpoint);
void mcp_endpoint_unref(const struct mcp_endpoint *endpoint);

/* Whether the user gives the Authorization header, so that there is no logging in. */
bool mcp_endpoint_has_own_credentials(const struct mcp_endpoint *endpoint);

/* Whether the user says that it speaks the old HTTP+SSE transport. */
bool mcp_endpoint_is_sse(const struct mcp_endpoint *endpoint);
