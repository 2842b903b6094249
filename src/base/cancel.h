/* Cancellation that reaches every step of a request.
 *
 * The request owns a `struct cancel`, zeroed at first, and lends it to the operations it starts.
 * A cancelled operation still completes, once, with the error CANCELLED; the request waits for
 * that before it frees anything. Wherever a `struct cancel *` is taken, NULL means never. */
#pragma once

#include "base/error.h"
#include "base/loop.h"

struct cancel {
    int fired;
    GQueue hooks;
};

/* Embedded, zeroed, in an operation. */
struct cancel_hook {
    struct cancel *cancel;
    GList link;
    loop_fn *fn;
};

/* Has fn called when the request is cancelled. Test cancel_check() first: a hook added after the
 * fact is never called. Unhooking is harmless when not hooked. */
void cancel_hook(struct cancel *cancel, struct cancel_hook *hook, loop_fn *fn, void *data);
void cancel_unhook(struct cancel_hook *hook);

/* Calls the hooks. They must not free `cancel`: what they end completes on a later turn. */
void cancel_fire(struct cancel *cancel);

/* Fails with CANCELLED once fired. Any thread may call it. */
bool cancel_check(const struct cancel *cancel, GError **error);
