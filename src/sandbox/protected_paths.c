#include "sandbox/protected_paths.h"

#include "access/git.h"
#include "access/path_rules.h"
#include "access/protected_names.h"
#include "base/files.h"
#include "base/text.h"
#include "platform/fd.h"
#include "platform/path_linux.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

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

static void guard(struct plan *plan, const char *path, GStrv *vacancies)
{
    if (is_lifted(plan, path))
        return;
    struct stat info;
    if (lstat(path, &info) < 0 && errno != EACCES) {
        /* `git init` is ordinary work. The repository is sealed from the next run on. */
        if (!g_str_has_suffix(path, "/.git"))
            text_list_take(vacancies, g_strdup(path));
        return;
    }
    g_autofree char *real = path_resolve(path, NULL, on_link, plan);
    plan_restrict(plan, STEP_SEAL, real ?: path);

    /* A script could supply what a dangling symlink lacks. */
    g_autofree char *target = real ? NULL : g_file_read_link(path, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *missing = target ? g_canonicalize_filename(target, folder) : NULL;
    if (missing && path_is_within_any(missing, plan->writable) && lstat(missing, &info) < 0)
        text_list_take(vacancies, g_steal_pointer(&missing));
}

static void guard_folder(struct plan *plan, const char *folder, GStrv *vacancies)
{
    each_string(name, protected_names) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        guard(plan, path, vacancies);
    }
}

/* The user's `git status` goes into every submodule that has a .git, and obeys its configuration.
 * So one that is not checked out must not be given a .git either. */
static void guard_submodules(struct plan *plan, const char *folder, GHashTable *seen,
                             GStrv *vacancies)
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
            guard_submodules(plan, inner, seen, vacancies);
        else if (is_repository && path_is_within_any(inner, plan->writable) &&
                 !g_file_test(marker, G_FILE_TEST_EXISTS))
            text_list_take(vacancies, g_steal_pointer(&marker));
    }
}

static void guard_repository(struct plan *plan, const char *root, GStrv *vacancies)
{
    g_autofree char *named = git_named_repository(root);
    if (named && !files_is_within(named, root)) {
        g_autofree char *outer = git_outer_repository(root, named);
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
    guard_submodules(plan, root, seen, vacancies);
}

GStrv protected_paths_add(struct plan *plan)
{
    const struct project *project = plan->request->project;
    GStrv vacancies = NULL;
    guard_folder(plan, plan->writable[0], &vacancies);
    if (!g_str_equal(project->folder, plan->writable[0]))
        guard_folder(plan, project->folder, &vacancies);
    guard_repository(plan, project->root, &vacancies);
    return vacancies;
}

/* What was reached through a symlink is set aside by renaming the symlink. */
static void set_aside(const char *path, GString *notes)
{
    g_autofree char *parent = g_path_get_dirname(path);
    auto_fd int folder = path_open(AT_FDCWD, parent, O_PATH | O_DIRECTORY);
    if (folder < 0 && errno == ELOOP) {
        set_aside(parent, notes);
        return;
    }
    const char *name = path_name(path);
    g_autofree char *token = text_random_token();
    g_autofree char *aside = g_strdup_printf("%s.set-aside-%.6s", name, token);
    bool is_git = g_str_equal(name, ".git");
    if (renameat(folder, name, folder, aside) == 0)
        text_append_line(notes, "set aside: %s is now %s, since scripts may not create %s",
                         is_git ? path : name, aside,
                         is_git ? "a submodule's .git" : "agent or editor configuration");
    else if (errno != ENOENT)
        text_append_line(notes,
                         "warning: the script may have created %s, which could not be set aside "
                         "(%s); tell the user",
                         path, g_strerror(errno));
}

void protected_paths_set_aside(char *const *vacancies, GString *notes)
{
    struct stat info;
    each_string(path, vacancies)
        if (lstat(path, &info) == 0 || errno == EACCES)
            set_aside(path, notes);
}
