/* A person's consent to a request that reaches past the configured sandbox. */
#pragma once

#include "tools/request.h"

struct sandbox_consent {
    const char *action; /* what is wanted, for the question: "Run this script" */
    bool leaves_sandbox;
    char **hosts; /* entries for `sandbox.network`, of which those not yet allowed are asked for */
};

/* Calls `then` once the request may go ahead, at once if it needs nothing new; or else ends it.
 * The person sees all of the request's arguments, and can allow the hosts for good. */
void sandbox_consent_get(struct request *request, const struct sandbox_consent *consent,
                         void (*then)(struct request *request));

/* The caller, for a question of this kind. The machine is not a remote caller's to open up, so that
 * question goes to whoever runs the gateway. */
struct caller sandbox_consent_caller(const struct request *request);
