/* What an upstream offers, for a reader who does not yet know what to search for. */
#pragma once

#include "policy/policy.h"

/* Appends comment lines on each of `catalogs`, within max_bytes: how many tools it has, what it
 * says of itself, and its tools' names or, if they do not fit, the words that they begin with. */
void tool_overview_append(GString *out, const struct policy *policy, GPtrArray *catalogs,
                          size_t max_bytes);
