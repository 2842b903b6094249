#include "sandbox/guard.h"

#include "base/fd.h"
#include "base/text.h"
#include "sandbox/git.h"
#include "sandbox/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* clang-format off */
static const char *const guarded_names[] = {
    ".git", ".sluice.json", ".mcp.json", ".claude", ".codex", ".cursor", ".gemini", ".qwen",
    ".kiro", ".roo", ".windsurf", ".opencode", "opencode.json", "opencode.jsonc", ".github/hooks",
    ".vscode", ".zed", ".idea", ".envrc", NULL,
};
/* clang-format on */

/* Seals each symlink on the way, too: replacing one would replace what it leads to. */
static void on_link(const char *path, const char *target, void *plan)
{
    plan_restrict(plan, STEP_SEAL, path);
}

static void guard(struct plan *plan, const char *path, GStrv *vacancies)
{
    if (g_strv_contains((const char *const *)plan->writable, path))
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
    each_string(name, guarded_names) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        guard(plan, path, vacancies);
    }
}

GStrv guard_add(struct plan *plan)
{
    const struct project *project = plan->request->project;
    GStrv vacancies = NULL;
    guard_folder(plan, plan->writable[0], &vacancies);
    if (!g_str_equal(project->folder, plan->writable[0]))
        guard_folder(plan, project->folder, &vacancies);

    g_auto(GStrv) submodules = git_submodules(project->root);
    /* Or a script could strike one off the list, and find it unsealed in its next run. */
    g_autofree char *list = g_build_filename(project->root, ".gitmodules", NULL);
    if (submodules && !g_strv_contains((const char *const *)plan->writable, list))
        plan_restrict(plan, STEP_SEAL, list);
    each_string(submodule, submodules) {
        g_autofree char *marker = g_build_filename(submodule, ".git", NULL);
        g_autofree char *path = g_canonicalize_filename(marker, project->root);
        plan_restrict(plan, STEP_SEAL, path);
    }
    g_autofree char *repository = git_outer_repository(project->root);
    if (repository)
        plan_grant(plan, STEP_READ, repository);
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
    if (renameat(folder, name, folder, aside) == 0)
        text_append_line(
            notes,
            "set aside: %s is now %s, since scripts may not create agent or editor configuration",
            name, aside);
    else if (errno != ENOENT)
        text_append_line(notes,
                         "warning: the script may have created %s, which could not be set aside "
                         "(%s); tell the user",
                         path, g_strerror(errno));
}

void guard_set_aside(char *const *vacancies, GString *notes)
{
    struct stat info;
    each_string(path, vacancies)
        if (lstat(path, &info) == 0 || errno == EACCES)
            set_aside(path, notes);
}

bool guard_covers(const char *path)
{
    g_autofree char *names = g_strconcat("/", path, "/", NULL);
    each_string(name, guarded_names)
        for (const char *at = names; (at = strstr(at + 1, name));)
            if (at[-1] == '/' && at[strlen(name)] == '/')
                return true;
    return false;
}
