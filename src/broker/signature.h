/* Tools as TypeScript, which says what a JSON Schema does in fewer tokens. */
#pragma once

#include "broker/catalog.h"

enum signature_detail {
    SIGNATURE_BRIEF, /* one among the results of a search */
    SIGNATURE_FULL,  /* asked for by name */
};

/* Appends the declaration of a tool, within max_bytes: it gives up prose, then depth, to fit.
 * `remark` is a few words for its comment, or NULL. Reads the tool's observed shape from disk. */
void signature_append(GString *out, const struct catalog_tool *tool, enum signature_detail detail,
                      const char *remark, size_t max_bytes);
