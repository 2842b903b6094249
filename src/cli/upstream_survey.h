/* broker_survey() for commands, which can wait. */
#pragma once

#include "broker/broker.h"

struct findings {
    GPtrArray *catalogs; /* of struct catalog: the upstreams that answered */
    GPtrArray *faults;   /* of GError: those that did not */
    struct policy *policy;
};

/* Asks every upstream, or the one named `only`, and runs the loop until all have answered. */
struct findings *findings_get(struct broker *broker, const char *only, enum survey_depth depth,
                              GError **error);
void findings_free(struct findings *findings);
typedef struct findings Findings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, findings_free)

/* Fails with the first of the faults. */
bool findings_check(const struct findings *findings, GError **error);

/* Of struct catalog_tool: all that the catalogs hold. */
GArray *findings_tools(const struct findings *findings);

/* "14 tools: 9 read, 5 ask" */
char *findings_describe(const struct findings *findings, struct catalog *catalog);
