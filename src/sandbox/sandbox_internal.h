/* The inside of a sandbox, for sandbox.c and sandbox_process.c. */
#pragma once

#include "base/loop.h"
#include "proxy/net_proxy.h"
#include "sandbox/linux/runner_client.h"

#define CACHES_NAME "caches" /* in the state folder */

enum {
    RUNNER_HOST,
    RUNNER_JAIL,
    RUNNER_LANDLOCK,
    RUNNER_ISOLATE,
    RUNNER_COUNT
};

struct sandbox {
    /* These never change once a launch has begun, so work in the lane may read them. */
    struct project *project;
    char *state_folder;
    char *folders[FOLDER_COUNT + 1];

    struct lane lane;
    char *draft_folder; /* the lane's own */

    struct runner_client clients[RUNNER_COUNT];
    GQueue waiters; /* of struct sandbox_waiter */
    struct timer waking;
    bool has_warned; /* of what the lack of a jail costs */
    struct net_proxy *proxy;
    int net_proxy_runner_pid; /* in whose network the proxy stands */

    GQueue processes;
    struct timer refill;
    bool is_closing;
    struct child *closing_runners[RUNNER_COUNT];
};

/* The running runner client for a launch. May add a line to `notes`. */
struct runner_client *sandbox_choose(struct sandbox *sandbox, const struct launch *launch,
                                     GString *notes, GError **error);

/* Has spares made like the latest children, once the coming reply has been read. */
void sandbox_refill(struct sandbox *sandbox);

/* For when the sandbox closes: the first ends the tree at once, and the second follows the lane. */
void process_abandon(struct process *process);
void process_free(struct process *process);
