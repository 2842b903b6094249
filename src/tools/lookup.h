/* Looking into the store for a request, off the loop: what ctx_search and ctx_index share. */
#pragma once

#include "store/search.h"
#include "tools/request.h"

struct lookup {
    struct request *request;
    struct file_access files;
    struct corpus *corpus; /* empty at first */
    GString *reply;        /* the answer follows whatever is here */

    char *scope;   /* as corpus_gather() takes it; owned, as are the queries */
    GStrv queries; /* with none and no `grep`, it reads or lists */
    const char *grep;
    struct line_range lines;
    gint64 page;
    size_t room;
};

struct lookup *lookup_new(struct request *request);

/* Both end the request and free the lookup. The second replies with `reply` as it is, or fails. */
void lookup_run(struct lookup *lookup);
void lookup_end(struct lookup *lookup, const GError *error);
