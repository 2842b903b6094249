#include "platform/path_linux.h"

#include "platform/fd.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

char *path_real(const char *path)
{
    return realpath(path, NULL);
}

bool path_name_matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}

int path_open(int folder, const char *path, int flags)
{
    struct open_how how = {
        .flags = flags | O_CLOEXEC,
        .mode = flags & O_CREAT ? 0600 : 0,
        .resolve = RESOLVE_NO_SYMLINKS,
    };
    if (folder != AT_FDCWD) {
        how.resolve |= RESOLVE_BENEATH;
        path += strspn(path, "/");
    }
    return syscall(SYS_openat2, folder, *path ? path : ".", &how, sizeof how);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

int path_make_parent(int folder, const char *path, guint mode)
{
    g_autofree char *parent = g_path_get_dirname(path);
    int fd = path_open(folder, parent, O_PATH | O_DIRECTORY);
    if (fd >= 0 || errno != ENOENT || g_str_equal(parent, path))
        return fd;

    auto_fd int above = path_make_parent(folder, parent, mode);
    if (above < 0 || (mkdirat(above, path_name(parent), mode) < 0 && errno != EEXIST))
        return -1;
    return path_open(above, path_name(parent), O_PATH | O_DIRECTORY);
}

char *path_of_fd(int fd, GError **error)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    return g_file_read_link(link, error);
}

char *path_of_program(void)
{
    char *path = g_file_read_link("/proc/self/exe", NULL);
    /* After an upgrade the kernel marks the old file; the new one has the same name. */
    if (path && g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path;
}
