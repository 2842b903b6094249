/* The jail's only way out. The server listens on sockets inside the jail's network namespace, and
 * dials from its own. A script gets there through the proxy variables or, if it ignores them,
 * through DNS: an allowed name is given a loopback address on which the proxy listens. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

#define NET_PROXY_ADDRESS "127.77.0.1"

struct net_proxy;
struct net_grant; /* one run's use of the proxy */

struct net_proxy *net_proxy_new(void);
void net_proxy_close(struct net_proxy *proxy); /* with its grants */

/* Moves the proxy to a namespace, leaving any earlier one. Takes `socket_source`, the control
 * socket of a child there that hands out sockets. The proxy stays attached until it finds that
 * child gone. */
void net_proxy_attach(struct net_proxy *proxy, int socket_source);
bool net_proxy_is_attached(const struct net_proxy *proxy);

/* The proxy variables, as "NAME=value". */
extern const char *const net_proxy_variables[];

/* Runs share the namespace, so while a grant lasts its `network` is open to them all. */
struct net_grant *net_proxy_grant(struct net_proxy *proxy, const struct config *config,
                                  char *const *network, bool background);

/* A new grant may need ports that take a while to open. If so, fn is called once they have. */
bool net_proxy_is_ready(const struct net_proxy *proxy);
void net_proxy_when_ready(struct net_grant *grant, loop_fn *fn, void *data);

/* After that: whether the proxy listens, so that a script may start. */
bool net_proxy_check(struct net_proxy *proxy, GError **error);

/* Adds lines to `notes` about what was blocked since the last call. */
void net_proxy_take_notes(struct net_grant *grant, GString *notes);

/* The same, and frees the grant. */
void net_proxy_revoke(struct net_proxy *proxy, struct net_grant *grant, GString *notes);
