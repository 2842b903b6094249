#include "audit/counter.h"

#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whoever moves audit.db* away takes these along. */
static char *counter_path(const char *name)
{
    g_autofree char *file = g_strconcat("audit.db.", name, NULL);
    return files_data_path(file, NULL);
}

gint64 counter_read(const char *name, gint64 *changed_ms)
{
    g_autofree char *path = counter_path(name);
    struct stat info;
    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode))
        return 0;
    if (changed_ms)
        *changed_ms = info.st_mtim.tv_sec * 1000 + info.st_mtim.tv_nsec / 1000000;
    return info.st_size;
}

int counter_open(const char *name, GError **error)
{
    g_autofree char *path = counter_path(name);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        fail_errno(error, ERROR_STORE_ERROR, "cannot open %s", path);
    return fd;
}

/* Without the lock, one process could shorten what another has just lengthened. */
static bool lengthen(int fd, gint64 amount, gint64 at_least)
{
    if (flock(fd, LOCK_EX) < 0)
        return false;
    gint64 length = lseek(fd, 0, SEEK_END);
    bool is_done = length >= 0 && ftruncate(fd, MAX(length + amount, at_least)) == 0;
    flock(fd, LOCK_UN);
    return is_done;
}

bool counter_add(int fd, gint64 amount)
{
    return lengthen(fd, amount, 0);
}

bool counter_raise(int fd, gint64 at_least)
{
    return lengthen(fd, 0, at_least);
}
