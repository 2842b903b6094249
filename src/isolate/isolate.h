/* The JavaScript engine behind ctx_query: QuickJS, in a confined child of the runner.
 *
 * The C here gives JavaScript a few primitives (engine.d.ts). Everything that a script sees is
 * built on them by main.cjs, which is not trusted either: the limits that matter are the
 * system-call filter and the server's end of the bridge. */
#pragma once

#include "sandbox/sandbox.h"

extern const struct isolate_hooks isolate_hooks;

/* The exit code of an isolate that passed limits.memoryMb. */
enum {
    ISOLATE_EXIT_MEMORY = 12
};
