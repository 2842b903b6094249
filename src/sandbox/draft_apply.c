/* Brings a draft's files over. Each arrives whole, by a rename, and the draft stays until all have;
 * so an apply that was interrupted finds some of its work done, and does the rest. */
#include "sandbox/draft_changes.h"

#include "base/fd.h"
#include "sandbox/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static const char arriving[] = ".sluice-arriving";

/* Between a file and a folder, or to nothing, the way leads through removal. */
static bool needs_removal(const struct change *change)
{
    return change->entry->kind == ENTRY_GONE || g_str_equal(change->base, LAYER_FOLDER) ||
           (change->entry->is_folder && !g_str_equal(change->base, LAYER_NOTHING));
}

/* The changes that the project does not have yet. */
static GPtrArray *list_pending(const struct changes *changes, bool is_resuming, GError **error)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_autoptr(GPtrArray) conflicts = g_ptr_array_new();
    for (guint i = 0; i < changes->list->len; i++) {
        struct change *change = &g_array_index(changes->list, struct change, i);
        g_autofree char *present = layer_fingerprint(changes->layer.lower, change->entry->path);
        bool is_halfway =
            is_resuming && needs_removal(change) && g_strcmp0(present, LAYER_NOTHING) == 0;
        if (g_strcmp0(present, change->base) == 0 || is_halfway)
            g_ptr_array_add(pending, change);
        else if (g_strcmp0(present, change->drafted) != 0)
            g_ptr_array_add(conflicts, change->entry->path);
    }
    if (conflicts->len == 0)
        return g_steal_pointer(&pending);

    g_autoptr(GString) names = g_string_new(NULL);
    changes_append_paths(names, conflicts);
    fail(error, ERROR_CONFLICT,
         "nothing was applied, because the project has newer edits to %s. Discard the draft "
         "(discard: true) and make the change again",
         names->str);
    return NULL;
}

static bool remove_old(int project, const struct change *change)
{
    const char *path = change->entry->path;
    g_autofree char *parent_path = g_path_get_dirname(path);
    auto_fd int parent = path_open(project, parent_path, O_PATH | O_DIRECTORY);
    int flags = g_str_equal(change->base, LAYER_FOLDER) ? AT_REMOVEDIR : 0;
    if (parent >= 0 && unlinkat(parent, path_name(path), flags) == 0)
        return true;
    /* A folder stays if it still holds files that were left out. */
    return errno == ENOENT || (errno == ENOTEMPTY && change->entry->kind == ENTRY_GONE);
}

static bool copy_link(int link, int parent)
{
    char target[PATH_MAX] = "";
    return readlinkat(link, "", target, sizeof target - 1) >= 0 &&
           symlinkat(target, parent, arriving) == 0;
}

static bool copy_file(int upper, const char *path, int parent)
{
    struct stat info;
    auto_fd int found = path_open(upper, path, O_PATH | O_NOFOLLOW);
    if (fstat(found, &info) < 0)
        return false;
    if (S_ISLNK(info.st_mode))
        return copy_link(found, parent);

    auto_fd int from = path_open(upper, path, O_RDONLY);
    auto_fd int to = from < 0 ? -1 : path_open(parent, arriving, O_WRONLY | O_CREAT | O_EXCL);
    if (to < 0)
        return false;
    ssize_t count;
    while ((count = sendfile(to, from, NULL, 1 << 30)) > 0)
        continue;
    return count == 0 && fchmod(to, info.st_mode & ACCESSPERMS) == 0;
}

static bool bring_new(const struct layer *layer, const struct layer_entry *entry)
{
    if (entry->kind == ENTRY_GONE || entry->kind == ENTRY_FOLDER)
        return true;
    auto_fd int parent = path_make_parent(layer->lower, entry->path, ACCESSPERMS);
    const char *name = path_name(entry->path);
    if (parent < 0)
        return false;
    if (entry->kind == ENTRY_EMPTY_FOLDER)
        return mkdirat(parent, name, ACCESSPERMS) == 0;

    unlinkat(parent, arriving, 0);
    if (copy_file(layer->upper, entry->path, parent) &&
        renameat(parent, arriving, parent, name) == 0)
        return true;
    int cause = errno;
    unlinkat(parent, arriving, 0);
    errno = cause;
    return false;
}

static bool stop_at(const struct change *change, GError **error)
{
    return fail_errno(
        error, ERROR_FAILED,
        "only part of the draft was applied; mend this and apply it again: cannot write %.200s",
        change->entry->path);
}

static bool carry_out(const struct layer *layer, const GPtrArray *pending, GError **error)
{
    for (guint i = pending->len; i-- > 0;)
        if (needs_removal(pending->pdata[i]) && !remove_old(layer->lower, pending->pdata[i]))
            return stop_at(pending->pdata[i], error);
    for (guint i = 0; i < pending->len; i++)
        if (!bring_new(layer, ((struct change *)pending->pdata[i])->entry))
            return stop_at(pending->pdata[i], error);
    return true;
}

char *draft_apply(struct draft *draft, GError **error)
{
    g_autoptr(Changes) changes = draft_claim(draft, error) ? changes_find(draft, error) : NULL;
    g_autoptr(GPtrArray) pending =
        changes ? list_pending(changes, draft->is_applying, error) : NULL;
    if (!pending)
        return NULL;
    draft->is_applying = true;
    if (!draft_save(draft, error) || !carry_out(&changes->layer, pending, error) ||
        !draft_remove(draft, error))
        return NULL;

    GString *text = g_string_new("applied ");
    changes_describe(changes, text);
    return g_string_free(text, FALSE);
}
