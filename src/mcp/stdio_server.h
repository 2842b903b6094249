/* Serves one MCP client on standard input and output. */
#pragma once

#include "mcp/server.h"

struct stdio_server;

/* Moves the two streams aside, so that nothing else in this process or its children can disturb
 * them. Sets *client_left when either closes. */
struct stdio_server *stdio_server_new(const struct mcp_handlers *handlers, void *app,
                                      bool *client_left);

void stdio_server_tools_changed(struct stdio_server *server);

/* Cancels the calls in progress. */
void stdio_server_free(struct stdio_server *server);
