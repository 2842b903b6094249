#include "platform/listener.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    REST_MS = 50
};

static void on_rested(void *data)
{
    struct listener *listener = data;
    listener_start(listener, listener->fd);
}

/* A connection that is left waiting keeps the socket readable, which would spin the loop. */
static void rest(struct listener *listener)
{
    watch_stop(&listener->watch);
    timer_start(&listener->rest, REST_MS, on_rested, listener);
}

static void on_readable(void *data)
{
    struct listener *listener = data;
    if (listener->is_full && listener->is_full(listener->user)) {
        rest(listener);
        return;
    }
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0)
        listener->on_connection(fd, listener->user);
    else if (errno != EAGAIN && errno != ECONNABORTED)
        rest(listener);
}

void listener_start(struct listener *listener, int fd)
{
    listener->fd = fd;
    watch_start(&listener->watch, fd, UV_READABLE, on_readable, listener);
}

void listener_stop(struct listener *listener)
{
    watch_stop(&listener->watch);
    timer_stop(&listener->rest);
}
