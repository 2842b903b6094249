/* broker_survey() for commands, which can wait. */
#pragma once

#include "broker/broker.h"

struct findings {
    GPtrArray *catalogs; /* of struct catalog: the upstreams that answered */
    GPtrArray *faults;   /* of GError: those that did not */
    struct policy *policy;
};

/* Asks every upstream afresh, or the one named `only`, and runs the loop until all have answered.
 */
struct findings *findings_get(struct broker *broker, const char *only, GError **error);
void findings_free(struct findings *findings);
typedef struct findings Findings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, findings_free)

/* "14 tools: 9 read, 5 ask" */
char *findings_describe(const struct findings *findings, struct catalog *catalog);
