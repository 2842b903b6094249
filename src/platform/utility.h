/* The system's own programs, run outside the sandbox. */
#pragma once

#include "base/error.h"

/* Runs argv[0] from the system's folders, never from PATH, where a script may be able to write.
 * The first of `fds` is its standard input, and up to two others become descriptors 3 and up.
 * Returns what it prints, and sets *status, as child_output() does. Blocks. */
GString *utility_run(char **argv, const int *fds, size_t fd_count, int *status, GError **error);
