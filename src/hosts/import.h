/* Moving servers from hosts' settings into our configuration, and moving them back. */
#pragma once

#include "hosts/import_candidate.h"

struct import {
    const struct project *project; /* NULL for the user's servers */
    const char *config_path;
    GPtrArray *candidates;
    GStrv deny, ask; /* policy rules to add */
};

/* Gives each candidate without an obstacle its name behind Sluice. The same server has one name,
 * whether it comes from several hosts or is there already. Returns our configuration as it would be
 * with all of them in it. */
GString *import_name_candidates(const struct import *import, GError **error);

/* Moves those that still have no obstacle, installs Sluice into their hosts if need be, and has the
 * hosts forward the variables that `config` needs. `report` gets what changes. */
bool import_carry_out(const struct import *import, const struct config *config, bool is_dry_run,
                      GString *report, GError **error);

/* Undoes the latest import that has not been undone. */
bool import_undo(bool is_dry_run, GString *report, GError **error);
