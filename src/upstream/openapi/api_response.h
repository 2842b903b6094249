/* An API's response as a script gets it. */
#pragma once

#include "base/json.h"
#include "http/client.h"

/* The body: parsed if it is JSON, a string if it is text, null if it is empty, and otherwise
 * {type, mimeType, data} with the data in base64. With `with_headers`, {status, headers, body}. */
yyjson_doc *api_response_read(const struct http_response *response, bool with_headers);

/* "HTTP 404", and when to retry or where it has moved, for a status that is not success. */
char *api_response_describe(const struct http_response *response);
