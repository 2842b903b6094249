/* The answer to a look-up of tools: for ctx_tools, `sluice tools` and ctx.findTools. */
#pragma once

#include "broker/catalog.h"

struct listing {
    GPtrArray *catalogs; /* of struct catalog */
    const char *faults;  /* lines on the upstreams that have no catalog; or NULL */
    const char *query;   /* words, or exact names; NULL or blank for an overview by server */
    size_t max_bytes;

    catalog_filter_fn *shows;          /* false for a denied tool */
    catalog_filter_fn *needs_approval; /* true for one of the class "ask" */
    void *user;
};

/* Text within max_bytes, which counts what it leaves out. Blocks. */
char *listing_make(const struct listing *listing);
