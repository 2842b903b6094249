/* A question as an MCP form, fitted to what the client is known to put on the screen. */
#pragma once

#include "audit/approval_row.h"

/* Whether the client of that name, which may be NULL, would show all that is asked. If not, its
 * form only leads to `sluice approve`, and a yes in it must count for nothing. */
bool approval_form_fits(const struct approval_row *row, const char *client);

/* The parameters of "elicitation/create". `ticket` is the id under which the question waits. */
yyjson_mut_val *approval_form_build(yyjson_mut_doc *doc, const struct approval_row *row,
                                    const char *client, const char *ticket);
