/* From an entry of a list of paths to what it stands for. Private to the configuration.
 *
 * People write these as they would in .gitignore, a shell or Windows. A rule that restricts holds
 * in each of those readings. One that grants has only the documented reading, so that no guess
 * widens the sandbox; sandbox/rule_warnings.h tells the author. */
#pragma once

#include "config/config.h"

/* `folder` is that of the file which has the entry. Fails with BAD_CONFIG if a ${VAR} is unset. */
bool config_paths_add(struct config *config, enum path_list list, const char *text,
                      const char *folder, const struct project *project, GError **error);

void config_paths_free_entry(void *path_entry);
