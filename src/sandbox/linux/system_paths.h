/* The part of a plan that makes the sandbox look like a Linux machine. */
#pragma once

#include "base/error.h"

/* Fills the shared folder with what that expects there: bin/sluice, and etc/. */
bool system_paths_install(const char *shared_folder, GError **error);
