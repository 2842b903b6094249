/* From MCP's envelope to the data in it. The rule is in docs/upstreams.md. */
#pragma once

#include "base/json.h"

/* Returns the data, which is part of `result` or of a document left in *made. `is_wrapped` is for a
 * tool whose output schema is just {result: ...}. An error result fails with UPSTREAM_ERROR, and
 * one that does not say whether the tool acted with OUTCOME_UNKNOWN. */
yyjson_val *tool_result_unwrap(yyjson_val *result, bool is_wrapped, yyjson_doc **made,
                               GError **error);

/* Data as a model should read it: a string as it is, anything else as compact JSON, with the base64
 * of pictures and files replaced by its size. */
GString *tool_result_show(yyjson_val *data);
