#include "access/project.h"

#include "base/files.h"
#include "base/text.h"
#include "platform/path.h"

static const char *const host_variables[] = {
    "CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GEMINI_PROJECT_DIR", "QWEN_PROJECT_DIR", NULL,
};

const char *project_from_host(void)
{
    each_string(name, host_variables) {
        const char *folder = g_getenv(name);
        if (folder && *folder)
            return folder;
    }
    return NULL;
}

/* A repository of dotfiles in the home folder does not make all of it one project. */
static char *find_work_tree(const char *folder)
{
    g_autofree char *home = path_real(g_get_home_dir());
    g_autofree char *at = g_strdup(folder);
    while (strlen(at) > 1 && g_strcmp0(at, home) != 0) {
        g_autofree char *marker = g_build_filename(at, ".git", NULL);
        if (g_file_test(marker, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&at);
        *strrchr(at, '/') = '\0';
    }
    return g_strdup(folder);
}

struct project *project_at(const char *folder, GError **error)
{
    g_autofree char *canonical = path_real(folder);
    if (!canonical) {
        fail_errno(error, ERROR_NOT_FOUND, "cannot use %s as the project folder", folder);
        return NULL;
    }
    if (!g_file_test(canonical, G_FILE_TEST_IS_DIR)) {
        fail(error, ERROR_NOT_FOUND, "cannot use %s as the project: it is not a folder", folder);
        return NULL;
    }
    struct project *found = g_new0(struct project, 1);
    found->root = find_work_tree(canonical);
    found->folder = g_steal_pointer(&canonical);
    return found;
}

/* The owner's list is the one to go by: any folder can claim it in a .git file of its own. */
bool project_belongs_to(const struct project *project, const struct project *owner)
{
    if (g_str_equal(project->root, owner->root))
        return true;
    g_autofree char *marker = g_build_filename(project->root, ".git", NULL);
    g_autofree char *list = g_build_filename(owner->root, ".git/worktrees", NULL);
    g_autoptr(GDir) entries = g_dir_open(list, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *entry = g_build_filename(list, name, NULL);
        g_autofree char *file = g_build_filename(entry, "gitdir", NULL);
        g_autoptr(GString) text = files_read(file, PATH_MAX_BYTES, NULL);
        g_autofree char *listed =
            text ? g_canonicalize_filename(g_strchomp(text->str), entry) : NULL;
        if (g_strcmp0(listed, marker) == 0)
            return true;
    }
    return false;
}

struct project *project_find(const char *flag, const char *client_root, GError **error)
{
    struct project *found = project_at(flag ?: project_from_host() ?: client_root ?: ".", error);
    if (found)
        found->pinned = flag != NULL;
    return found;
}

char *project_key(const struct project *project)
{
    g_autofree char *name = g_path_get_basename(project->root);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, project->root, -1);
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
    return g_strdup_printf("%.40s-%.12s", name, digest);
}

char *project_resolve(const struct project *project, const char *path)
{
    g_autofree char *absolute =
        g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(project->folder, path, NULL);
    return path_real(absolute) ?: g_canonicalize_filename(absolute, NULL);
}

struct project *project_copy(const struct project *project)
{
    struct project *copy = g_new(struct project, 1);
    *copy = (struct project){g_strdup(project->folder), g_strdup(project->root), project->pinned};
    return copy;
}

void project_free(struct project *project)
{
    if (!project)
        return;
    g_free(project->folder);
    g_free(project->root);
    g_free(project);
}
