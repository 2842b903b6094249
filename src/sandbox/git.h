/* What the sandbox needs to know of git. A script may have written any file in the project, so what
 * those files say is checked before it widens anything. */
#pragma once

#include "base/error.h"

/* The user's name, email and a few other settings, as a git configuration file. If they name a list
 * of files to ignore, sets *ignore_list to its text, which the settings expect at `ignore_path`. */
char *git_harmless_settings(const char *ignore_path, char **ignore_list);

/* For a linked worktree or a submodule: the repository outside `root` that its .git file names, if
 * that repository names it in turn. Else NULL. */
char *git_outer_repository(const char *root);

/* The folders of its submodules, relative to `root`. */
GStrv git_submodules(const char *root);

/* The set of those `paths`, which are relative to `folder`, that git ignores there. Blocks. */
GHashTable *git_ignored(const char *folder, const GPtrArray *paths);
