#include "run/capture.h"

#include "platform/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    DEFAULT_PIPE_BYTES = 64 << 10,
    READ_BYTES = 256 << 10,
    BUSY_PIPE_BYTES = 1 << 20
};

static void on_readable(void *data);

static void on_drained(void *data)
{
    struct capture *capture = data;
    for (struct capture_pipe *pipe = capture->pipes; pipe < capture->pipes + capture->pipe_count;
         pipe++)
        if (pipe->read_fd >= 0)
            watch_start(&pipe->watch, pipe->read_fd, UV_READABLE, on_readable, pipe);
}

static void close_pipe(struct capture_pipe *pipe)
{
    watch_stop(&pipe->watch);
    fd_close(&pipe->read_fd);
}

/* Returns the number of bytes taken. */
static size_t read_pipe(struct capture_pipe *pipe)
{
    static char buffer[READ_BYTES];
    struct capture *capture = pipe->capture;
    ssize_t count = pipe->read_fd < 0 ? 0 : read(pipe->read_fd, buffer, sizeof buffer);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        close_pipe(pipe);
    if (count <= 0)
        return 0;

    error_hints_seek(&capture->hints, buffer, count);
    if (count == DEFAULT_PIPE_BYTES)
        fcntl(pipe->read_fd, F_SETPIPE_SZ, BUSY_PIPE_BYTES);
    bool keeps_up =
        (pipe == capture->pipes ? spool_add : spool_add_stderr)(capture->spool, buffer, count);
    if (!keeps_up) {
        watch_stop(&pipe->watch);
        spool_when_drained(capture->spool, on_drained, capture);
    }
    return count;
}

static void on_readable(void *data)
{
    struct capture_pipe *pipe = data;
    if (read_pipe(pipe) > 0)
        pipe->capture->on_output(pipe->capture->user);
}

bool capture_open(struct capture *capture, struct spool *spool, bool merged, loop_fn *on_output,
                  void *user, GError **error)
{
    *capture = (struct capture){
        .spool = spool, .on_output = on_output, .user = user, .hints = {SANDBOX_HOST}};
    while (capture->pipe_count < (merged ? 1 : 2)) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return fail_errno(error, ERROR_FAILED, "cannot make a pipe for the output");
        capture->pipes[capture->pipe_count++] = (struct capture_pipe){capture, ends[0], ends[1]};
    }
    on_drained(capture);
    return true;
}

void capture_release(struct capture *capture)
{
    for (int i = 0; i < capture->pipe_count; i++)
        fd_close(&capture->pipes[i].write_fd);
}

void capture_close(struct capture *capture)
{
    capture_release(capture);
    for (int i = 0; i < capture->pipe_count; i++) {
        struct capture_pipe *pipe = &capture->pipes[i];
        for (size_t total = 0, count = 1; count > 0 && total <= BUSY_PIPE_BYTES; total += count)
            count = read_pipe(pipe);
        close_pipe(pipe);
        spool_when_drained(capture->spool, NULL, NULL);
    }
    capture->pipe_count = 0;
}
