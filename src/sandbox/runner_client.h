/* The server's end of one runner, which supplies children that are ready for a start. */
#pragma once

#include "base/loop.h"
#include "sandbox/linux/runner.h"

struct supplier {
    const struct runner_kind *kind;
    loop_fn *on_settled; /* called when a runner that was starting is ready, or has failed */
    void *user;

    int pid; /* 0 until the runner is started */
    int socket;
    struct watch starting;
    GError *fault;  /* why the latest runner did not start */
    GQueue backlog; /* orders for which the socket had no room */
    struct watch sending;

    GVariant *order; /* the latest that the runner was given, or NULL */
    GQueue spares;   /* the lifelines of children made to that order ahead of time */
    guint wanted_spares;
    guint running;
    GQueue spent; /* the lifelines of children that have done, and wait to be let go */
};

/* Starts the runner unless it is running. It removes `folders` when we have gone. */
void supplier_start(struct supplier *supplier, char **folders);
bool supplier_is_starting(const struct supplier *supplier);

/* Whether the runner has started. Blocks if it is still starting. */
bool supplier_check(struct supplier *supplier, GError **error);

/* Asks for a child. Returns its lifeline, or -1 with errno set. */
int supplier_order(struct supplier *supplier, GVariant *order);

/* Gives `start` and its descriptors to a child made to `order`: a spare, if it was made to the
 * same. Returns the child's lifeline, or -1. */
int supplier_launch(struct supplier *supplier, GVariant *order, GVariant *start, const int *fds,
                    size_t fd_count, GError **error);

/* Takes back the lifeline of a child that has made its last report. */
void supplier_take_back(struct supplier *supplier, int lifeline);

/* Lets spent children exit, and asks for spares until there are as many as are wanted, or at_most.
 * Both take longer than a short script, so the caller chooses the moment. */
void supplier_restock(struct supplier *supplier, guint at_most);

/* Drops the spares, and makes none until the next launch. */
void supplier_forget(struct supplier *supplier);

/* Lets the runner go. Returns its pid, to be waited for, or 0. */
int supplier_stop(struct supplier *supplier);
