/* A server's tools, gathered from every page. Private to the client. */
#pragma once

#include "mcp/client/client.h"

/* mcp_client_list_tools(), with a way to cancel it. */
void tool_pages_start(struct mcp_client *client, gint64 timeout_ms, struct cancel *cancel,
                      mcp_response_fn *on_listed, void *user);

/* What the pager needs from a client that has just had an answer. */
const char *mcp_client_name(const struct mcp_client *client);
yyjson_val *mcp_client_hello(const struct mcp_client *client);
bool mcp_client_mirrors_arguments(const struct mcp_client *client);
