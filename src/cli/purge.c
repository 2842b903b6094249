#include "base/text.h"
#include "cli/command.h"
#include "sandbox/draft.h"
#include "sandbox/sandbox.h"
#include "store/removal.h"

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

static bool purge_source(const struct workspace *workspace, const char *name, GError **error)
{
    g_autofree char *path = project_resolve(workspace->project, name);
    if (!removal_run(workspace->store, name, path, error))
        return false;
    g_autofree char *shown = text_excerpt(name, PATH_MAX);
    printf("Removed %s from the store.\n", shown);
    return true;
}

static bool purge_all(const struct workspace *workspace, GError **error)
{
    gint64 freed_bytes;
    if (!store_purge(workspace->store, &freed_bytes, error))
        return false;
    printf("Removed the runs and documents stored for %s (%s).\n", workspace->project->root,
           text_size(freed_bytes).text);

    const char *folder = store_folder(workspace->store);
    if (!sandbox_clear_caches(folder, error))
        return false;
    puts("Emptied its build and package caches.");
    name_drafts(folder);
    return true;
}

static int run(struct invocation *invocation, GError **error)
{
    struct workspace *workspace = invocation_workspace(invocation, error);
    if (!workspace)
        return 1;
    each_string(name, invocation->args)
        if (!purge_source(workspace, name, error))
            return 1;
    return invocation->arg_count == 0 && !purge_all(workspace, error);
}

const struct command purge_command = {
    .name = "purge",
    .arguments = "[SOURCE...]",
    .summary = "Delete this project's stored output, documents and caches",
    .details = "Given ids, labels, URLs or indexed paths, it removes only those from the store.\n"
               "Ids are not used again, and the audit log and unapplied drafts are kept.\n",
    .max_args = -1,
    .is_users_own = true,
    .run = run,
};
