/* One connection through the proxy: learns where it is going, asks, dials, and copies bytes both
 * ways without reading them. */
#pragma once

#include "access/host_rule.h"
#include "platform/stream.h"

/* What the tunnels of one proxy share. */
struct tunnels {
    GQueue open;
    GStrv allowed;

    /* `address` is the private one that an allowed name led to, or NULL. */
    void (*on_refused)(const struct host_rule *to, const char *address, void *user);
    void (*on_unreachable)(const GError *error, void *user);
    void *user;
};

/* Takes `client`. With `to` NULL, the client says where, as to an HTTP proxy. */
void tunnel_open(struct tunnels *tunnels, struct stream *client, const struct host_rule *to);

/* Takes both streams, and connects `server` to an address that needs no decision. */
void tunnel_join(struct tunnels *tunnels, struct stream *client, struct stream *server,
                 const struct sockaddr *address);

void tunnels_clear(struct tunnels *tunnels);
