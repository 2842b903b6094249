/* Models are loose with arguments. This makes them what a tool's params say, or says why not. */
#pragma once

#include "tools/tool.h"

/* `given` may be NULL. A line is added to `notes` for any argument that is ignored. */
yyjson_doc *params_check(const struct tool *tool, yyjson_val *given, GString *notes,
                         GError **error);
