/* An API's response as a script gets it. */
#pragma once

#include "base/json.h"
#include "http/client.h"

/* The body: parsed if it is JSON, a string if it is text, null if it is empty, and otherwise
 * {type, mimeType, data} with the data in base64. With `with_headers`, {status, headers, body}. */
yyjson_doc *answer_read(const struct http_response *response, bool with_headers);

/* "HTTP 404: " and the start of the body, for a status that is not success. The SDKs read an
 * error's `status` and `body` from this. */
char *answer_describe(const struct http_response *response);
