/* broker_survey() for commands, which can wait. */
#pragma once

#include "broker/broker.h"

struct upstream_survey {
    GPtrArray *catalogs; /* of struct catalog: the upstreams that answered */
    GPtrArray *faults;   /* of GError: those that did not */
    struct policy *policy;
};

/* Asks every upstream, or the one named `only`, and runs the loop until all have answered. */
struct upstream_survey *upstream_survey_get(struct broker *broker, const char *only,
                                            enum survey_depth depth, GError **error);
void upstream_survey_free(struct upstream_survey *survey);
typedef struct upstream_survey UpstreamSurvey;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UpstreamSurvey, upstream_survey_free)

/* Fails with the first of the faults. */
bool upstream_survey_check(const struct upstream_survey *survey, GError **error);

/* Of struct catalog_tool: all that the catalogs hold. */
GArray *upstream_survey_tools(const struct upstream_survey *survey);

/* "14 tools: 9 read, 5 ask" */
char *upstream_survey_describe(const struct upstream_survey *survey, struct catalog *catalog);
