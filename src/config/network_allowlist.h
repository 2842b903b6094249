/* Edits to `sandbox.network` in a configuration file. Either every entry is taken, or none. */
#pragma once

#include "base/error.h"

/* Passes over those that the file allows already. */
bool network_allowlist_add(const char *path, char *const *entries, GError **error);

/* Fails with NOT_FOUND for one that the file does not list. */
bool network_allowlist_remove(const char *path, char *const *entries, GError **error);
