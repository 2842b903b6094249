#include "base/text.h"
#include "cli/command.h"
#include "sandbox/draft.h"
#include "sandbox/sandbox.h"

#include <stdio.h>

static void name_drafts(const char *folder)
{
    g_autoptr(GPtrArray) drafts = draft_list(folder);
    for (guint i = 0; i < drafts->len; i++) {
        const GArray *runs = draft_runs(drafts->pdata[i]);
        if (runs->len > 0)
            printf("Kept an unapplied draft; `sluice apply --discard %s` drops it.\n",
                   store_name(g_array_index(runs, gint64, 0)).text);
    }
}

static int run(struct invocation *invocation, GError **error)
{
    struct workspace *workspace = invocation_workspace(invocation, error);
    gint64 freed_bytes;
    if (!workspace || !store_purge(workspace->store, &freed_bytes, error))
        return 1;
    printf("Removed the runs and documents stored for %s (%s).\n", workspace->project->root,
           text_size(freed_bytes).text);

    const char *folder = store_folder(workspace->store);
    if (!sandbox_clear_caches(folder, error))
        return 1;
    puts("Emptied its build and package caches.");
    name_drafts(folder);
    return 0;
}

const struct command purge_command = {
    .name = "purge",
    .summary = "Delete this project's stored output, documents and caches",
    .details = "Ids are not used again, and the audit log and unapplied drafts are kept.\n",
    .is_users_own = true,
    .run = run,
};
