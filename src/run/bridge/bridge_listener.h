/* The one socket through which a workspace's scripts reach their bridges. A run that never uses
 * its bridge costs only a key. */
#pragma once

#include "base/error.h"
#include "platform/stream.h"

struct bridge_listener;

/* Listens in `folder`. */
struct bridge_listener *bridge_listener_new(const char *folder, GError **error);
void bridge_listener_free(struct bridge_listener *listener);

const char *bridge_listener_path(const struct bridge_listener *listener);

/* Returns a secret, which the listener owns. on_connected takes each connection that begins with
 * it. */
typedef void bridge_listener_fn(struct stream *connection, void *user);
char *bridge_listener_issue_key(struct bridge_listener *listener, bridge_listener_fn *on_connected,
                                void *user);
void bridge_listener_revoke_key(struct bridge_listener *listener, const char *key);
