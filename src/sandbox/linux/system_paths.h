/* The part of a plan that makes the sandbox feel like the user's machine: the system, toolchains,
 * scratch space and caches. */
#pragma once

#include "sandbox/plan.h"

void system_paths_add(struct plan *plan);

/* Fills the shared folder with what the layout expects there: bin/sluice, and etc/. */
bool system_paths_install(const char *shared_folder, GError **error);
