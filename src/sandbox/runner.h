/* A runner: a fresh copy of this program that forks one kind of child, so that no child ever has
 * the server's memory or environment. The server starts one for each kind that it needs.
 *
 *     sluice runner KIND FOLDER...      the folders are removed when the server has gone */
#pragma once

#include "sandbox/sandbox.h"
#include "sandbox/wire.h"

struct runner_kind {
    const char *name;

    /* Each of these three may be NULL. prepare() is called once; if it fails, this kind cannot work
     * here. arrange() is called before each fork, and finish() before the folders are removed. */
    bool (*prepare)(const struct isolate_hooks *isolate, GError **error);
    bool (*arrange)(const struct order *order, GError **error);
    void (*finish)(void);

    int namespaces;     /* CLONE_NEW* flags for the child */
    bool is_supervised; /* by the runner: the child cannot be trusted to watch its lifeline */

    /* The child's life, with its lifeline at WIRE_FD. Fails if it cannot get ready. */
    bool (*serve)(const struct order *order, GError **error);
};

extern const struct runner_kind host_runner, isolate_runner;
