#include "audit/audit_db.h"
#include "base/text.h"
#include "cli/command.h"
#include "draft/draft.h"
#include "sandbox/sandbox.h"
#include "store/source.h"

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
    g_autoptr(GError) fault = NULL;
    struct command_wait wait = {&fault};
    source_remove(workspace->store, name, path, command_wait_end, &wait);
    loop_run_until(&wait.is_over);
    bool was_stored = !fault;
    gint64 id = was_stored || error_is(fault, ERROR_NOT_FOUND) ? store_parse_id(name) : 0;
    int batches = id ? audit_db_purge(workspace->project->root, workspace->caller, id, error) : 0;
    if (batches < 0)
        return false;
    if (!was_stored && !batches) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return false;
    }
    g_autofree char *shown = text_excerpt(name, PATH_MAX);
    printf("Removed %s from the store%s.\n", shown, batches ? ", with its staged calls" : "");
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

    /* Last, since it needs room on the disk. */
    int count = audit_db_purge(workspace->project->root, workspace->caller, 0, error);
    if (count > 0)
        printf("Dropped its staged batches and requests for approval (%d).\n", count);
    return count >= 0;
}

static int run(struct invocation *invocation, GError **error)
{
    struct workspace *workspace = command_workspace(invocation, error);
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
    .summary = "Delete this project's stored output, documents, caches and staged calls",
    .details = "Given ids, labels, URLs or indexed paths, it removes only those from the store.\n"
               "Ids are not used again, and the audit log and unapplied drafts are kept.\n",
    .max_args = -1,
    .is_users_own = true,
    .run = run,
};
