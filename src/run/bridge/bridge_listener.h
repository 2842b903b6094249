/* The one socket through which a workspace's scripts reach their bridges. A run that never uses
 * its bridge costs only a key. */
#pragma once

#include "base/error.h"

struct bridge_door;

/* Listens in `folder`. */
struct bridge_door *bridge_door_new(const char *folder, GError **error);
void bridge_door_free(struct bridge_door *door);

const char *bridge_door_path(const struct bridge_door *door);

/* Returns a secret, which the door owns. on_connected takes each connection that begins with it. */
typedef void bridge_door_fn(int fd, void *user);
char *bridge_door_issue_key(struct bridge_door *door, bridge_door_fn *on_connected, void *user);
void bridge_door_revoke_key(struct bridge_door *door, const char *key);
