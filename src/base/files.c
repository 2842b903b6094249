#include "base/files.h"

#include "platform/fd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

char *files_config_path(void)
{
    return g_build_filename(g_get_user_config_dir(), "sluice", "config.json", NULL);
}

bool files_make_folder(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0700) == 0 ||
           fail_errno(error, ERROR_FAILED, "cannot create %s", path);
}

GString *files_read(const char *path, size_t max_bytes, GError **error)
{
    /* Without O_NONBLOCK, a FIFO left at this path would hang the caller. */
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        fail_errno(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "cannot open %s", path);
        return NULL;
    }
    return fd_read_all(fd, max_bytes, path, error);
}

bool files_write_private(const char *path, const char *bytes, size_t length, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return files_make_folder(folder, error) &&
           g_file_set_contents_full(path, bytes, length, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                                    error);
}

void files_append_stamp(GString *stamp, const char *path)
{
    struct stat info;
    if (stat(path, &info) == 0)
        g_string_append_printf(stamp, "%ju %jd %jd.%ld", (uintmax_t)info.st_ino,
                               (intmax_t)info.st_size, (intmax_t)info.st_ctim.tv_sec,
                               info.st_ctim.tv_nsec);
    g_string_append_c(stamp, ';');
}

static bool remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;

    /* Go's module cache and overlayfs both leave folders that their owner cannot write. */
    if (faccessat(parent, name, R_OK | W_OK | X_OK, 0) < 0 &&
        fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return false;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            remove_at(fd, entry->d_name);
    closedir(folder);
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool files_remove_tree(const char *path)
{
    return remove_at(AT_FDCWD, path);
}

bool files_is_within(const char *path, const char *folder)
{
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

char *files_own_program(void)
{
    char *path = g_file_read_link("/proc/self/exe", NULL);
    /* After an upgrade the kernel marks the old file; the new one has the same name. */
    if (path && g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path;
}
