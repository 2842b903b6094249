/* The jail's only way out. The server listens on sockets inside the jail's network namespace, and
 * dials from its own. A script gets there through the proxy variables or, if it ignores them,
 * through DNS: an allowed name is given a loopback address on which the gate listens. */
#pragma once

#include "base/loop.h"
#include "config/config.h"

#define GATE_ADDRESS "127.77.0.1"

struct gate;
struct pass; /* one run's use of the gate */

struct gate *gate_new(void);
void gate_free(struct gate *gate); /* with its passes */

/* Moves the gate to a namespace, leaving any earlier one. Takes `socket_source`, the lifeline of a
 * child there that hands out sockets. The gate stays attached until it finds that child gone. */
void gate_attach(struct gate *gate, int socket_source);
bool gate_is_attached(const struct gate *gate);

/* The proxy variables, as "NAME=value". */
extern const char *const gate_variables[];

/* Runs share the namespace, so while a pass lasts its `network` is open to them all. */
struct pass *gate_admit(struct gate *gate, const struct config *config, char *const *network,
                        bool background);

/* Returns true if the gate is still opening for a new pass, and then calls fn when it has done. */
bool gate_await(struct gate *gate, struct pass *pass, loop_fn *fn, void *data);

/* After that: whether the gate listens, so that a script may start. */
bool gate_check(struct gate *gate, GError **error);

/* Adds lines to `notes` about what was blocked since the last call. */
void gate_take_notes(struct pass *pass, GString *notes);

/* The same, and frees the pass. */
void gate_dismiss(struct gate *gate, struct pass *pass, GString *notes);
