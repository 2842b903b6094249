#include "sandbox/protected_paths.h"

#include "access/git.h"
#include "access/path_rules.h"
#include "access/protected_names.h"
#include "base/files.h"
#include "base/text.h"
#include "platform/folder.h"
#include "platform/path.h"

#include <errno.h>

/* Seals each symlink on the way, too: replacing one would replace what it leads to. */
static void on_link(const char *path, const char *target, void *plan)
{
    plan_restrict(plan, STEP_SEAL, path);
}

/* Whether `sandbox.write` names it. */
static bool is_lifted(const struct plan *plan, const char *path)
{
    return g_strv_contains((const char *const *)plan->writable, path);
}

static void guard(struct plan *plan, const char *path, GStrv *absent)
{
    if (is_lifted(plan, path))
        return;
    struct file_info info;
    if (!file_stat_link(path, &info) && errno != EACCES) {
        /* `git init` is ordinary work. The repository is sealed from the next run on. */
        if (!g_str_has_suffix(path, "/.git"))
            text_list_take(absent, g_strdup(path));
        return;
    }
    g_autofree char *real = path_resolve(path, NULL, on_link, plan);
    plan_restrict(plan, STEP_SEAL, real ?: path);

    /* A script could supply what a dangling symlink lacks. */
    g_autofree char *target = real ? NULL : g_file_read_link(path, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *missing = target ? g_canonicalize_filename(target, folder) : NULL;
    if (missing && path_is_within_any(missing, plan->writable) && !file_stat_link(missing, &info))
        text_list_take(absent, g_steal_pointer(&missing));
}

static void guard_folder(struct plan *plan, const char *folder, GStrv *absent)
{
    each_string(name, protected_names) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        guard(plan, path, absent);
    }
}

/* The user's `git status` goes into every submodule that has a .git, and obeys its configuration.
 * So one that is not checked out must not be given a .git either. */
static void guard_submodules(struct plan *plan, const char *folder, GHashTable *seen, GStrv *absent)
{
    g_auto(GStrv) submodules = git_submodules(folder);
    if (!submodules)
        return;

    /* Or a script could strike one off the list, and find it unsealed in its next run. */
    g_autofree char *list = g_build_filename(folder, ".gitmodules", NULL);
    if (!is_lifted(plan, list))
        plan_restrict(plan, STEP_SEAL, list);
    g_autofree char *own_marker = g_build_filename(folder, ".git", NULL);
    bool is_repository = g_file_test(own_marker, G_FILE_TEST_EXISTS);

    each_string(submodule, submodules) {
        g_autofree char *inner = g_canonicalize_filename(submodule, folder);
        g_autofree char *marker = g_build_filename(inner, ".git", NULL);
        if (!files_is_within(inner, folder) || is_lifted(plan, marker) ||
            !g_hash_table_add(seen, g_strdup(inner)))
            continue;
        if (plan_restrict(plan, STEP_SEAL, marker))
            guard_submodules(plan, inner, seen, absent);
        else if (is_repository && path_is_within_any(inner, plan->writable) &&
                 !g_file_test(marker, G_FILE_TEST_EXISTS))
            text_list_take(absent, g_steal_pointer(&marker));
    }
}

static void guard_repository(struct plan *plan, const char *root, GStrv *absent)
{
    g_autofree char *named = git_named_repository(root);
    if (named && !files_is_within(named, root)) {
        g_autofree char *outer = git_outer_repository(root, plan->writable, named);
        if (outer)
            plan_grant(plan, STEP_READ, outer);
    }
    g_autofree char *marker = g_build_filename(root, ".git", NULL);
    if (is_lifted(plan, marker))
        return;
    /* A .git file may name a repository that lies among the project's own files. */
    if (named && files_is_within(named, root) && !is_lifted(plan, named))
        plan_restrict(plan, STEP_SEAL, named);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guard_submodules(plan, root, seen, absent);
}

GStrv protected_paths_add(struct plan *plan)
{
    const struct project *project = plan->request->project;
    GStrv absent = NULL;
    guard_folder(plan, plan->writable[0], &absent);
    if (!g_str_equal(project->folder, plan->writable[0]))
        guard_folder(plan, project->folder, &absent);
    guard_repository(plan, project->root, &absent);
    return absent;
}

/* What was reached through a symlink is set aside by renaming the symlink. */
static void set_aside(const char *path, GString *notes)
{
    g_autofree char *parent = g_path_get_dirname(path);
    auto_fd int folder = file_open_direct(parent, FILE_FOLDER);
    if (folder < 0 && errno == ELOOP) {
        set_aside(parent, notes);
        return;
    }
    const char *name = path_name(path);
    g_autofree char *token = text_random_token();
    g_autofree char *aside = g_strdup_printf("%s.set-aside-%.6s", name, token);
    bool is_git = g_str_equal(name, ".git");
    if (folder_rename(folder, name, folder, aside))
        text_append_line(notes, "set aside: %s is now %s, since scripts may not create %s",
                         is_git ? path : name, aside,
                         is_git ? "a submodule's .git" : "agent or editor configuration");
    else if (errno != ENOENT)
        text_append_line(notes,
                         "warning: the script may have created %s, which could not be set aside "
                         "(%s); tell the user",
                         path, g_strerror(errno));
}

void protected_paths_set_aside(char *const *absent, GString *notes)
{
    struct file_info info;
    each_string(path, absent)
        if (file_stat_link(path, &info) || errno == EACCES)
            set_aside(path, notes);
}
