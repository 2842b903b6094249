/* The script's end of the bridge, for our own commands when a script runs them. These block.
 * Errors keep the code that the server gave them. */
#pragma once

#include "base/json.h"

/* Whether this process was started by a script, and so must ask the bridge for everything. */
bool bridge_client_is_inside(void);

/* Calls "server.tool", or stages the call. `arguments` may be NULL. Returns the result as a command
 * prints it: a string as it is, and anything else as JSON. */
GString *bridge_client_call(const char *tool, yyjson_val *arguments, bool stage, GError **error);

/* What ctx_tools would say. `query` may be NULL. */
GString *bridge_client_find(const char *query, GError **error);

/* What ctx_search would say. */
GString *bridge_client_search(yyjson_val *arguments, GError **error);
