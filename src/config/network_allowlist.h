/* Edits to `sandbox.network` in a configuration file. Either every entry is taken, or none. */
#pragma once

#include "access/host_rule.h"

/* The rule as it is written in the list. */
char *network_allowlist_entry(const struct host_rule *rule);

/* Passes over those that the file allows already. */
bool network_allowlist_add(const char *path, char *const *entries, GError **error);

/* Fails with NOT_FOUND for one that the file does not list. */
bool network_allowlist_remove(const char *path, char *const *entries, GError **error);
