/* A two-way connection, for a process that has no event loop. */
#pragma once

#include <glib.h>

/* Sends as much as fits without waiting, and returns how much that was. */
size_t duplex_offer(int fd, const char *bytes, size_t length);

/* Waits for input, and meanwhile sends `output` from *sent up to `length`. So it cannot deadlock
 * with a peer that takes nothing until it is read from. Returns the count read, 0 at the end or on
 * an error, and -1 once nothing has happened for timeout_ms, which is -1 for never. */
gssize duplex_read(int fd, char *room, size_t capacity, const char *output, size_t *sent,
                   size_t length, int timeout_ms);
