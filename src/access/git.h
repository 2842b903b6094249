/* What the sandbox needs to know of git. A script may have written any file in the project, so what
 * those files say is checked before it widens anything. No git is run from the project's `root`
 * or from `writable`. */
#pragma once

#include "base/error.h"

/* The user's name, email and a few other settings, as a git configuration file. If they name a list
 * of files to ignore, sets *ignore_list to its text, which the settings expect at `ignore_path`. */
char *git_harmless_settings(const char *root, char *const *writable, const char *ignore_path,
                            char **ignore_list);

/* Where `folder`'s .git leads, if that is a file that names a repository. Else NULL. Canonical. */
char *git_named_repository(const char *folder);

/* For a linked worktree or a submodule whose .git names `git_folder`: the repository that it needs
 * to read, if that names `root` in turn. Else NULL. */
char *git_outer_repository(const char *root, char *const *writable, const char *git_folder);

/* The folders of a work tree's own submodules, relative to it. */
GStrv git_submodules(const char *root);

/* The set of those `paths`, which are relative to `folder`, that git ignores there. Blocks. */
GHashTable *git_ignored(const char *folder, const GPtrArray *paths);
