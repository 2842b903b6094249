/* Keeps a script from changing the files that access/protected_names.h lists. */
#pragma once

#include "sandbox/plan.h"

/* Seals those that exist at the top, unless `sandbox.write` names them, and adds the rules by which
 * the supervisor protects the rest. */
void protected_paths_add(struct plan *plan);
