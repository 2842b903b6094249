/* The HTTP request that a call of an operation makes. No argument can change its host or its route,
 * add a header, or replace one that the configuration sets. */
#pragma once

#include "base/json.h"

struct api_request {
    char *method;
    char *url;
    GStrv headers; /* "name=value" */
    GString *body; /* NULL for none */
};

/* `http` is that of operation.h. `base_url` may have a query, which is kept. `headers` are the
 * configuration's. Fails with BAD_ARGUMENTS. Clear the message either way. */
bool api_request_build(struct api_request *message, yyjson_val *http, const char *base_url,
                       char **headers, yyjson_val *arguments, GError **error);
void api_request_clear(struct api_request *message);
