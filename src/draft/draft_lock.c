#include "draft/draft_lock.h"

#include "platform/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

enum {
    MAX_WAIT_US = 60 * G_USEC_PER_SEC,
    RETRY_US = 10000,
};

/* Locks from the root down, so that two takers cannot wait for each other. A folder that cannot be
 * locked at all is passed over: the files are safe without, though both racers may then lose. */
static bool lock_down_to(GArray *locks, const char *folder, int kind, gint64 deadline_us,
                         GError **error)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    if (!g_str_equal(parent, folder) && !lock_down_to(locks, parent, LOCK_SH, deadline_us, error))
        return false;

    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_array_append_val(locks, fd);
    while (flock(fd, kind | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (g_get_monotonic_time() > deadline_us)
            return fail(error, ERROR_CONFLICT,
                        "another apply, or another program, has kept %s locked for a minute; "
                        "try again when it has ended",
                        folder);
        g_usleep(RETRY_US);
    }
    return true;
}

GArray *draft_lock_tree(const char *folder, GError **error)
{
    g_autoptr(GArray) locks = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(locks, (GDestroyNotify)fd_close);
    return lock_down_to(locks, folder, LOCK_EX, g_get_monotonic_time() + MAX_WAIT_US, error)
               ? g_steal_pointer(&locks)
               : NULL;
}
