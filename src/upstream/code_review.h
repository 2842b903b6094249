/* Which of an upstream's code scripts may have changed.
 *
 * Each place of code (code_places.h) has a record of the files that were accepted there. A file
 * that differs is the user's doing if no script could write there since the last look
 * (write_log.h), and is accepted. Any other is suspect until a person accepts it, or it is as it
 * was again. Looking just before and after each script is what keeps the user's edits apart; safety
 * needs neither.
 *
 * Everything here blocks. */
#pragma once

#include "base/json.h"
#include "config/config.h"
#include "mcp/endpoint.h"

struct code_review {
    GTree *changes; /* from a suspect path to "added", "changed" or "removed" */
    char *digest;   /* of those files as they are */
    GStrv folders;  /* the writable ones that have places of its code; NULL if none has */
    GError *error;
};

/* Fills in `review`, which starts zeroed. If its digest comes out as `approved`, which may be NULL,
 * the changes are accepted and left out. */
void code_review_run(struct code_review *review, const struct mcp_endpoint *endpoint,
                     char *const *writable, const char *approved);
void code_review_clear(struct code_review *review);

/* Whether the program may run. */
bool code_review_is_clean(const struct code_review *review);

/* Brackets whatever writes for scripts: a run, or the applying of a draft. `spares_project` is for
 * a draft run, which writes only in `sandbox.write`. The second takes NULL. */
struct code_watch *code_review_begin_writes(const struct config *config,
                                            const struct project *project, bool spares_project,
                                            GError **error);
void code_review_end_writes(struct code_watch *watch);

/* Whether ending it has code to look at, and so may take long. */
bool code_review_is_watching(const struct code_watch *watch);
