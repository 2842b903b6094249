/* Accepts connections on the loop. While descriptors or memory have run out they wait in the
 * socket's backlog, and the loop rests. */
#pragma once

#include "base/loop.h"

/* Set the first three, leave the rest zeroed, and start it. */
struct listener {
    /* Takes `fd`, which is non-blocking and close-on-exec. It may stop the listener. */
    void (*on_connection)(int fd, void *user);
    void *user;
    bool (*is_full)(void *user); /* may be NULL; connections also wait while this holds */

    int fd;
    struct watch watch;
    struct timer rest;
};

/* Borrows `fd`, a socket that listens. */
void listener_start(struct listener *listener, int fd);

/* Harmless if it is not running. */
void listener_stop(struct listener *listener);
