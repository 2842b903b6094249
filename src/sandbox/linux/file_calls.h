/* The calls that create, write, rename, link or remove files, or change their modes. */
#pragma once

#include "sandbox/linux/trap.h"

extern const struct trap_row file_calls[];
