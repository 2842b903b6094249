/* Connects from the host to somewhere that the allowlist has already let through by name. */
#pragma once

#include "access/host_rule.h"

struct dial;

/* Takes `fd`, which is -1 if there is an error. For DENIED, the message is the private address that
 * the name led to. The dial is freed when this returns. */
typedef void dial_fn(int fd, const GError *error, void *user);

/* Whether the address is itself in `allowed`, or else is public and not this machine's. */
bool dial_permits(char *const *allowed, const struct sockaddr *address);

/* Resolves once, and dials only addresses that dial_permits(). Goes through the user's own proxy,
 * if there is one. */
struct dial *dial_start(const struct host_rule *to, char *const *allowed, dial_fn *on_done,
                        void *user);

/* on_done will not fire. */
void dial_abandon(struct dial *dial);
