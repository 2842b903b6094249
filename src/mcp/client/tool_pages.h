/* A server's tools, gathered from every page. */
#pragma once

#include "mcp/client/client.h"

/* The result is {tools: [...], capabilities, instructions, ttlMs}. */
void tool_pages_fetch(struct mcp_client *client, gint64 timeout_ms, struct cancel *cancel,
                      mcp_response_fn *on_listed, void *user);
