#include "base/text.h"
#include "cli/command.h"

#include <stdio.h>

static int run(struct invocation *invocation, GError **error)
{
    struct workspace *workspace = invocation_workspace(invocation, error);
    gint64 freed_bytes;
    if (!workspace || !store_purge(workspace->store, &freed_bytes, error))
        return 1;
    printf("Removed the runs and documents stored for %s (%s).\n", workspace->project->root,
           text_size(freed_bytes).text);
    return 0;
}

const struct command purge_command = {
    .name = "purge",
    .summary = "Delete this project's stored output and documents",
    .details = "Ids are not used again, and the audit log is kept.\n",
    .is_users_own = true,
    .run = run,
};
