/* The files in a project that would have the user's own tools run a script's code, or widen what
 * an agent may do: git's folder, and the configuration of agents, editors and Sluice itself. */
#pragma once

#include <stdbool.h>

extern const char *const protected_names[]; /* NULL-terminated */

/* Whether a path from the top of the project is, or is inside, such a file at any depth. */
bool protected_names_cover(const char *path);
