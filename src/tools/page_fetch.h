/* Fetches a page for a request, as its scripts could: every hop must be on the sandbox's list of
 * hosts, or be approved by a person. */
#pragma once

#include "tools/request.h"

enum {
    PAGE_FETCH_URL_BYTES = 8192
};

struct page_fetch_result {
    const GError *error;
    GString *text; /* the receiver's to free; as page_text() gives it */
    bool is_mended;
    gint64 fresh_ms; /* how long it may be used again without asking the server */
};
typedef void page_fetch_fn(const struct page_fetch_result *fetched, void *user);

void page_fetch_start(struct request *request, const char *url, page_fetch_fn *on_done, void *user);
