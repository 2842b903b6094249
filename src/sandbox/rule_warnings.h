/* The rules under `sandbox` that do not do what their author is likely to have meant. */
#pragma once

#include "config/config.h"

/* A sentence for each, with the spelling that works; NULL if there are none. Blocks, and walks the
 * project if a rule is a bare name. */
GStrv rule_warnings_list(const struct project *project, const struct config *config);
