/* Works through a table of named steps, any of which may wait for the loop. */
#pragma once

#include "base/error.h"
#include "base/loop.h"

/* A table ends with {0}. Each function is given the owner. */
struct step {
    /* Returns true to go on at once, or false if steps_resume() will be called later. */
    bool (*run)(void *owner);
    loop_fn *on_thread;              /* in place of `run`, for a step that blocks */
    bool (*when)(const void *owner); /* NULL if the step always applies */
    bool despite_error;
};

/* Embedded in the owner. */
struct steps {
    const struct step *next;
    loop_fn *finish;
    void *owner;
    GError *error; /* once a step sets it, the rest are skipped; the owner's to free */
};

/* Calls `finish` after the last step, with or without an error, and never inside this call. */
void steps_start(struct steps *steps, const struct step *table, loop_fn *finish, void *owner);

/* These end a wait. Both can be given to an operation as its callback, with the `struct steps`. */
void steps_resume(void *steps);
void steps_resume_with(const GError *error, void *steps); /* copies any error */

/* Has the current step run once more. */
void steps_repeat(struct steps *steps);
