/* Gets sockets in the jail's network namespace from a child that lives there, without waiting. */
#pragma once

#include "base/loop.h"

/* Takes `fd`, which is non-blocking; or is -1, with errno set. */
typedef void socket_fn(int fd, void *user);

/* Starts as {-1}, which is closed. */
struct socket_source {
    int control; /* the child's */
    GQueue requests;
    struct watch watch;
};

/* Takes `control`. The source must be closed. */
void socket_source_open(struct socket_source *source, int control);

/* Fails the requests that wait. The source closes by itself if the child has gone. */
void socket_source_close(struct socket_source *source);

/* Requests are answered in order, never from inside this call. False, with errno set, if the source
 * is closed. */
bool socket_source_request(struct socket_source *source, int type, socket_fn *fn, void *user);

/* Drops the answers that would go to `user`. */
void socket_source_forget(struct socket_source *source, void *user);
