/* An API's description, in OpenAPI 3 or Swagger 2 and in JSON or YAML, as a catalog. */
#pragma once

#include "catalog/catalog.h"

enum {
    DESCRIPTION_MAX_BYTES = 256 << 20
};

struct description_source {
    const char *name; /* of the upstream */
    const char *key;  /* of its catalog */
    const char *url;  /* that it came from, for relative servers; NULL for a file */

    /* The parameters that the configuration sets, which are therefore no arguments: "header x-key",
     * in lower case, and "query key". Not NULL. */
    char **preset;
};

/* Takes `text`. An operation that cannot be understood is skipped: see catalog_skipped(). Fails
 * with BAD_CONFIG if the text is no description at all. Blocks. */
struct catalog *description_read(const struct description_source *source, GString *text,
                                 GError **error);
