/* Claude Code's permission rules, as part of our configuration. The host cannot see inside our
 * tools, so without this a script would be a way round them. */
#pragma once

#include "base/config.h"
#include "base/json.h"

extern const struct config_extension claude_rules;

/* The policy pattern that stands for "mcp__server__tool", or NULL for any other rule. */
char *claude_rules_tool_pattern(const char *rule);
