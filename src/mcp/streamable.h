/* The server's side of Streamable HTTP, in both eras. Who may connect is the caller's business:
 * with one of these for each identity, nobody can use another's session. */
#pragma once

#include "http/server.h"
#include "mcp/server.h"

struct streamable;

struct streamable *streamable_new(const struct mcp_handlers *handlers, void *app);
void streamable_handle(struct streamable *streamable, struct http_exchange *exchange);
void streamable_tools_changed(struct streamable *streamable);

/* Cancels every call, and so ends every exchange. */
void streamable_free(struct streamable *streamable);

/* Ends an exchange with a JSON-RPC error that answers no particular request. */
void streamable_refuse(struct http_exchange *exchange, int status, const char *message);
