/* Keeps a script from changing the files that access/protected_names.h lists. */
#pragma once

#include "sandbox/plan.h"

/* Seals those that exist, unless `sandbox.write` names them. Returns the paths of the rest. */
GStrv protected_paths_add(struct plan *plan);

/* Renames whatever has appeared at those paths, so that nothing reads it, and adds notes. */
void protected_paths_set_aside(char *const *absent, GString *notes);
