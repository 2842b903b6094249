/* Patterns over "server.tool" as people write them, from habits that other programs gave them. */
#pragma once

#include "config/config.h"

/* The patterns that the author of `text` meant, or NULL if it needs no other spelling.
 *
 *     github.{get,list}_*     mcp__github__get_*     tools.github.get_*     GitHub.get_*
 *     github/get_*            github.get_.*          github                 get_*          */
GStrv tool_pattern_respell(const struct config *config, const char *text);

/* The upstream that `text` misses by a slip of the hand, or NULL. */
const char *tool_pattern_nearest_server(const struct config *config, const char *text);
