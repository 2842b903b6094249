/* The jail's only way out. The server listens on sockets inside the jail's network namespace, and
 * dials from its own. A script gets there through the proxy variables or, if it ignores them,
 * through DNS: an allowed name is given a loopback address on which the gate listens. */
#pragma once

#include "base/config.h"

#define GATE_ADDRESS "127.77.0.1"

struct gate;
struct pass; /* one run's use of the gate */

struct gate *gate_new(void);
void gate_free(struct gate *gate); /* with its passes */

/* Opens the gate in a namespace, leaving any earlier one. Takes `socket_source`, the lifeline of a
 * child there that hands out sockets. */
bool gate_attach(struct gate *gate, int socket_source, GError **error);

/* The proxy variables, as "NAME=value". */
extern const char *const gate_variables[];

/* Runs share the namespace, so while a pass lasts its `network` is open to them all. */
struct pass *gate_admit(struct gate *gate, const struct config *config, char *const *network,
                        bool background);

/* Adds lines to `notes` about what was blocked since the last call. */
void gate_take_notes(struct pass *pass, GString *notes);

/* The same, and frees the pass. */
void gate_dismiss(struct gate *gate, struct pass *pass, GString *notes);
