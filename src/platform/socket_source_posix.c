#include "platform/socket_source.h"

#include "platform/fd.h"

#include <errno.h>
#include <sys/socket.h>

struct socket_request {
    int type;
    socket_fn *fn; /* NULL once forgotten */
    void *user;
};

static void on_answer(void *data);

/* Only the first request is ever with the child, so there is always room to send it. If the child
 * has gone, the watch finds that out. */
static void ask(struct socket_source *source)
{
    const struct socket_request *request = g_queue_peek_head(&source->requests);
    if (!request) {
        watch_stop(&source->watch);
        return;
    }
    watch_start(&source->watch, source->control, UV_READABLE, on_answer, source);
    if (!fd_send(source->control, &request->type, sizeof request->type, NULL, 0))
        shutdown(source->control, SHUT_RDWR);
}

/* Takes `request` and `fd`. */
static void answer(struct socket_request *request, int fd, int cause)
{
    errno = cause;
    if (request->fn)
        request->fn(fd, request->user);
    else
        fd_close(&fd);
    g_free(request);
}

static void on_answer(void *data)
{
    struct socket_source *source = data;
    int type, fd;
    ssize_t length = fd_receive(source->control, &type, sizeof type, &fd, 1);
    if (length == sizeof type) {
        struct socket_request *request = g_queue_pop_head(&source->requests);
        ask(source);
        answer(request, fd, EMFILE); /* what keeps a socket from being made, or from arriving */
    } else if (length >= 0 || errno != EAGAIN) {
        fd_close(&fd);
        socket_source_close(source);
    }
}

void socket_source_open(struct socket_source *source, int control)
{
    source->control = control;
}

void socket_source_close(struct socket_source *source)
{
    watch_stop(&source->watch);
    fd_close(&source->control);
    while (source->requests.head)
        answer(g_queue_pop_head(&source->requests), -1, EPIPE);
}

bool socket_source_request(struct socket_source *source, int type, socket_fn *fn, void *user)
{
    if (source->control < 0) {
        errno = EPIPE;
        return false;
    }
    struct socket_request *request = g_new(struct socket_request, 1);
    *request = (struct socket_request){type, fn, user};
    g_queue_push_tail(&source->requests, request);
    if (source->requests.length == 1)
        ask(source);
    return true;
}

void socket_source_forget(struct socket_source *source, void *user)
{
    for (GList *at = source->requests.head; at; at = at->next) {
        struct socket_request *request = at->data;
        if (request->user == user)
            request->fn = NULL;
    }
}
