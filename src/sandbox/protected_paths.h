/* The files in a project that would have the user's own tools run a script's code, or widen what
 * an agent may do: git's folder, and the configuration of agents, editors and Sluice itself. */
#pragma once

#include "sandbox/plan.h"

/* Seals those that exist, unless `sandbox.write` names them. Returns the paths of the rest. */
GStrv protected_paths_add(struct plan *plan);

/* Renames whatever has appeared at those paths, so that nothing reads it, and adds notes. */
void protected_paths_set_aside(char *const *vacancies, GString *notes);

/* Whether a path from the top of the project is, or is inside, such a file at any depth. */
bool protected_paths_cover(const char *path);
