/* The part of a plan that lets a script use the user's own compilers and runtimes, with caches that
 * are the project's. */
#pragma once

#include "sandbox/plan.h"

void toolchain_paths_add(struct plan *plan);
