/* The body of a request to an API.
 *
 * A file is given as its text, or as {data: base64, mimeType, name}, which is also how a binary
 * response arrives. */
#pragma once

#include "base/json.h"

/* Appends the argument `body` as `plan`, the "body" of operation.h, says. Returns the Content-Type,
 * or fails with BAD_ARGUMENTS. */
char *request_body_append(GString *out, yyjson_val *plan, yyjson_val *value, GError **error);
