/* What git needs of a plan: the user's settings, a repository that lies outside the project, and
 * rules for the files that it obeys. */
#pragma once

#include "sandbox/plan.h"

#define GIT_COPIES_FOLDER "etc" /* in the shared folder */

/* Whether the project's repository is left to the supervisor's rules, rather than sealed. */
bool git_paths_are_open(const struct plan *plan);

/* Also brings the copies of the user's settings up to date. */
bool git_paths_add(struct plan *plan, GError **error);
