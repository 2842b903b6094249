/* The HTTP headers that mirror a modern request's body, so that proxies can route on them. Private
 * to the client. */
#pragma once

#include "mcp/client/transport.h"

/* Appends Mcp-Method, Mcp-Name, and an Mcp-Param-* for each argument marked with x-mcp-header. */
void routing_headers_add(GStrv *headers, const struct transport_message *message);

/* Whether a tool's x-mcp-header marks keep to the rules. A tool that breaks them is not listed. */
bool routing_headers_accept_tool(yyjson_val *tool);
