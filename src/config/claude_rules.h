/* Claude Code's permission rules, as part of our configuration. The host cannot see inside our
 * tools, so without this a script would be a way round them. */
#pragma once

#include "config/config.h"

extern const struct config_extension claude_rules;
