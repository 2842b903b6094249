/* Finds out which era and which transport a server speaks, and opens a connection in them. Private
 * to the client. */
#pragma once

#include "mcp/client/connection.h"

/* Takes `connection` and `hello`, the server's description of itself; or borrows `failure`. */
typedef void handshake_fn(struct connection *connection, yyjson_doc *hello,
                          const struct transport_outcome *failure, void *user);

/* Set the first three and zero the rest. It can be started again, and remembers what worked. */
struct handshake {
    const struct mcp_endpoint *endpoint;
    handshake_fn *on_done;
    void *user;

    bool skips_probe;
    const struct transport_kind *kind;
    struct connection *connection; /* NULL unless it is under way */
    struct pending pending;
    struct timer probe_timer, deadline;
    int probes;
    yyjson_doc *hello;
    GError *first_error;
};

/* It does not keep the loop running, and does not give up when those who wait for it do: a server
 * that is slow to start is there for the next call. */
void handshake_start(struct handshake *handshake);
void handshake_stop(struct handshake *handshake);
