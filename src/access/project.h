/* Which folder the work is about. One rule serves every language, command and hook. */
#pragma once

#include "base/error.h"

struct project {
    char *folder; /* where scripts start and relative paths begin; canonical */
    char *root;   /* the git work tree around it, else the folder itself; this names the store */
    bool pinned;  /* by --project: scripts may change `folder` only, not all of `root` */

    /* The project that the agent started in, if it has gone from there to this other work tree;
     * else NULL. The store and the upstreams stay that one's, so that ids keep their meaning. */
    struct project *origin;
};

/* The first of: `flag` (--project), the host's variable, `client_root`, the working directory.
 * Either argument may be NULL. */
struct project *project_find(const char *flag, const char *client_root, GError **error);

/* The project around a folder that is already known. */
struct project *project_at(const char *folder, GError **error);

/* Whether `project` has the root of `owner`, or is one of the git work trees that it lists. */
bool project_belongs_to(const struct project *project, const struct project *owner);

/* For an agent that started in `origin` and is now in `folder`: the work tree of the same
 * repository that holds the folder, which may be `origin` again. NULL if it is in none. */
struct project *project_follow(const struct project *origin, const char *folder);

/* Its origin, if it has one, else itself. */
const struct project *project_origin(const struct project *project);

/* The folder that the agent host put in the environment, or NULL. */
const char *project_from_host(void);

/* A folder name for the project's own data, the same from every subfolder: "api-5f3a09c1d2e4". */
char *project_key(const struct project *project);

/* A path from the project's folder, made absolute and, if it exists, free of symlinks. */
char *project_resolve(const struct project *project, const char *path);

struct project *project_copy(const struct project *project);
void project_free(struct project *project);
typedef struct project Project;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Project, project_free)
