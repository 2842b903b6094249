/* A pipe or a connection on the event loop: a libuv stream that can be freed at any moment, even in
 * its own callbacks. Nothing here blocks, or calls back from inside a call. */
#pragma once

#include "base/loop.h"

struct stream_events {
    /* `count` bytes were appended to the buffer. 0 is the end, or a failure; reading then stops. */
    void (*on_read)(size_t count, void *user);

    /* What had to wait has all been written, or writing has failed for good. */
    void (*on_drained)(void *user);

    /* stream_connect() has succeeded, or failed as a write would. */
    void (*on_connected)(void *user);
};

typedef struct stream Stream;

/* These take `fd`: a pipe or a local socket; a TCP socket, or -1 to make one when connecting. */
struct stream *stream_new(int fd);
struct stream *stream_new_tcp(int fd);

/* These set *other_end to a descriptor for a child, or return NULL with errno set. */
struct stream *stream_new_pipe_from(int *other_end);
struct stream *stream_new_pipe_to(int *other_end);
struct stream *stream_new_duplex(int *other_end);

/* Standard input (0) or output (1), which may also be a terminal or a file, and is left as it was
 * found. With `is_private`, the rest of this process and its children get the null device there. */
struct stream *stream_new_standard(int number, bool is_private);

/* Drops what is unsent. */
void stream_free(struct stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

void stream_set_events(struct stream *stream, const struct stream_events *events, void *user);

/* From now on reading does not by itself keep the loop running. */
void stream_run_in_background(struct stream *stream);

void stream_connect(struct stream *stream, const struct sockaddr *address);

/* Appends what arrives to `buffer`, at most step_bytes at a time, until it is paused. */
void stream_read(struct stream *stream, GString *buffer, size_t step_bytes);
void stream_pause(struct stream *stream);

/* One more such step, at once and with no event. Returns 0 if nothing is waiting. */
size_t stream_read_now(struct stream *stream);

/* Lets a pipe hold this much, where the system allows it. */
void stream_grow_pipe(struct stream *stream, int bytes);

/* The first copies what cannot go at once; the second takes `bytes`. */
void stream_write(struct stream *stream, const char *bytes, size_t length);
void stream_write_take(struct stream *stream, char *bytes, size_t length);
size_t stream_unsent_bytes(const struct stream *stream); /* that still can be sent */

/* Tells the peer that nothing follows what has been written. */
void stream_shutdown(struct stream *stream);

/* The errno of the read, or of the write or connection, that failed; or 0. */
int stream_read_error(const struct stream *stream);
int stream_write_error(const struct stream *stream);

/* Whether the reader has closed its end, which a write would find out too late. */
bool stream_has_lost_reader(const struct stream *stream);
