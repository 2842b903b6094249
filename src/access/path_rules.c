#include "access/path_rules.h"

#include "base/files.h"
#include "base/text.h"
#include "platform/file.h"
#include "platform/path.h"

#include <errno.h>

enum {
    MAX_LINKS = 40
};

bool path_is_within_any(const char *path, char *const *folders)
{
    each_string(folder, folders)
        if (files_is_within(path, folder))
            return true;
    return false;
}

/* The length of the shortest start of `path` that is a symlink; 0 if there is none. */
static size_t find_link(char *path, char **target)
{
    for (char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        *end = '\0';
        *target = g_file_read_link(path, NULL);
        *end = kept;
        if (*target)
            return end - path;
    }
    return 0;
}

char *path_resolve(const char *path, char *const *distrusted, path_link_fn *on_link, void *user)
{
    g_autofree char *at = g_canonicalize_filename(path, "/");
    for (int links = 0; links < MAX_LINKS; links++) {
        auto_fd int fd = file_open_direct(at, 0);
        if (fd >= 0)
            return g_steal_pointer(&at);

        g_autofree char *target = NULL;
        size_t length = errno == ELOOP ? find_link(at, &target) : 0;
        g_autofree char *link = g_strndup(at, length);
        if (!target || path_is_within_any(link, distrusted))
            return NULL;
        if (on_link)
            on_link(link, target, user);

        g_autofree char *folder = g_path_get_dirname(link);
        g_autofree char *rest = g_strconcat(target, at + length, NULL);
        g_free(at);
        at = g_canonicalize_filename(rest, folder);
    }
    return NULL;
}

GStrv path_list_writable(const struct project *project, const struct path_rules *rules)
{
    const char *top = project->pinned ? project->folder : project->root;
    g_auto(GStrv) distrusted = NULL;
    text_list_take(&distrusted, g_strdup(top));
    GStrv writable = g_strdupv(distrusted);

    /* One entry may lie inside another, and so be a script's to replace. */
    each_string(path, rules->write) {
        char *real = path_resolve(path, writable, NULL, NULL);
        if (real)
            text_list_take(&distrusted, real);
    }
    each_string(path, rules->write) {
        char *real = path_resolve(path, distrusted, NULL, NULL);
        if (real)
            text_list_take(&writable, real);
    }
    return writable;
}

static char *resolve_outside(const char *path, char *const *distrusted)
{
    g_autofree char *real = path_resolve(path, distrusted, NULL, NULL);
    return real && !path_is_within_any(real, distrusted) ? g_steal_pointer(&real) : NULL;
}

GStrv path_list_trusted(const char *program, const char *root, char *const *writable)
{
    g_auto(GStrv) distrusted = g_strdupv((GStrv)writable);
    text_list_take(&distrusted, g_strdup(root));
    g_auto(GStrv) folders =
        g_strsplit(g_getenv("PATH") ?: "/usr/bin", G_SEARCHPATH_SEPARATOR_S, -1);
    GStrv trusted = g_new0(char *, 1);
    each_string(folder, folders) {
        g_autofree char *real =
            g_path_is_absolute(folder) ? resolve_outside(folder, distrusted) : NULL;
        if (!real)
            continue;
        g_autofree char *file = g_build_filename(real, program, NULL);
        g_autofree char *target = resolve_outside(file, distrusted);
        struct file_info info;
        if (target || !file_stat_link(file, &info))
            text_list_take(&trusted, g_steal_pointer(&real));
    }
    return trusted;
}

bool path_check_project(const struct project *project, GError **error)
{
    g_autofree char *home = path_real(g_get_home_dir());
    if (!files_is_within(home ?: "/", project->root))
        return true;
    return fail(error, ERROR_DENIED,
                "the project is %s, which would lay the whole home folder open; start Sluice in a "
                "project's folder, or name one with --project",
                project->root);
}
