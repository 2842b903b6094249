/* Asking a person. An approval is for one exact subject and one caller, is used once, expires, and
 * survives a restart. Nothing that a model or a script can call grants one. */
#pragma once

#include "broker/broker.h"

/* A way to say yes for good. */
struct approval_choice {
    const char *name;  /* "allow" */
    const char *title; /* says plainly what will happen unasked from then on */
};

/* Copied by approval_ask(). */
struct question {
    const char *action;  /* one line: "Call github.close_issue", "Fetch from example.com" */
    yyjson_val *subject; /* exactly what would be done; shown with nothing able to disguise it */
    const char *binding; /* anything else whose change voids the approval, not shown; or NULL */
    const struct approval_choice *choices; /* ends with {0}; or NULL */
    bool is_recorded;                      /* the asker puts it on record if it is left waiting */
};

struct approval {
    /* NULL if approved. NEEDS_APPROVAL if the request now waits on disk, DENIED if the person said
     * no, CANCELLED if the client is to repeat the call with the answer. Fail the request with it.
     */
    const GError *error;
    const char *how;    /* "elicitation", "terminal", "web" or "client" */
    const char *who;    /* the user's login, or the client's name */
    const char *choice; /* the name of the one chosen, for the asker to act on; or NULL */
};
typedef void approval_fn(const struct approval *approval, void *user);

/* Ask before doing anything that must not happen twice, and at most once in a request: a modern
 * client answers by repeating the whole call. The decision goes into the audit log. The question
 * waits on disk while a form shows it too, so it outlives the form, the client and the server. */
void approval_ask(struct broker *broker, const struct caller *caller,
                  const struct question *question, approval_fn *on_decided, void *user);
