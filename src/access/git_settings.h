/* The configuration that git obeys in a project: the system's, the user's and the repository's,
 * with all that they include. */
#pragma once

#include "base/error.h"

#define GIT_SETTINGS_NAME "gitconfig"

struct git_settings {
    /* The text of files for the sandbox, by name. GIT_SETTINGS_NAME stands in for the system's and
     * the user's configuration, without credentials, and refers to the others. */
    GHashTable *copies;

    /* For each file outside the project that the repository's own configuration names: its path,
     * and then the name of its copy. */
    GStrv stand_ins;

    GStrv obeyed; /* files of configuration and folders of hooks, which need not exist */
    GStrv hooks;  /* the folders alone, unless a script could have named them */
    bool signs;   /* commits, under some condition at least */
};

/* `root` is the top of the work tree, and `folder` is where the copies will be. What lies in
 * `writable` may be a script's work, so it can have no other file copied; nor can the repository's
 * configuration, unless scripts have been kept from it. Blocks. */
struct git_settings *git_settings_read(const char *root, char *const *writable, const char *folder,
                                       bool trusts_repository);

/* Only `obeyed`, and only for the repository's own configuration. */
struct git_settings *git_settings_read_own(const char *root, char *const *writable);

void git_settings_free(struct git_settings *settings);
typedef struct git_settings GitSettings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GitSettings, git_settings_free)
