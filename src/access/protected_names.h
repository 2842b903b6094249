/* The files in a project that would have the user's own tools run a script's code, or widen what
 * an agent may do: git's folder, and the configuration of agents, editors and Sluice itself. Names
 * are compared without regard to case, as some file systems compare them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

extern const char *const protected_names[]; /* NULL-terminated */

/* Whether a path from the top of the project is, or is inside, such a file at any depth. */
bool protected_names_cover(const char *path);

/* The length of `path` up to the end of the first configuration in it that ends past `top_length`
 * bytes, or 0. That leaves out .git, which has git_rules.h, and what packages bring with them. */
size_t protected_names_find_configuration(const char *path, size_t top_length);

/* Whether a symlink of this name would lead to a protected file, as .github does to its hooks. */
bool protected_names_start_with(const char *name);

/* Whether a relative path lies in a folder that a package manager fills, such as node_modules. */
bool protected_names_in_packages(const char *path);
