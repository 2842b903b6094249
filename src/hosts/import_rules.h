/* What a host's settings say about the tools of a server that is being imported. */
#pragma once

#include "hosts/import_candidate.h"
#include "policy/policy.h"

/* The tools that its entry turns off by name: all that is known of one that has not answered. */
GStrv import_rules_disabled_tools(const struct import_candidate *candidate);

/* CLASS_DENY or CLASS_ASK if the host's settings say so of this tool; else CLASS_READ. */
enum tool_class import_rules_class(const struct import_candidate *candidate, const char *tool);
