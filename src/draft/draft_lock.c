#include "draft/draft_lock.h"

#include "platform/file.h"
#include "platform/lock.h"

#include <errno.h>

enum {
    MAX_WAIT_US = 60 * G_USEC_PER_SEC
};

/* Locks from the root down, so that two takers cannot wait for each other. A folder that cannot be
 * locked at all is passed over: the files are safe without, though both racers may then lose. */
static bool lock_down_to(GArray *locks, const char *folder, enum lock_kind kind, gint64 deadline_us,
                         GError **error)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    if (!g_str_equal(parent, folder) &&
        !lock_down_to(locks, parent, LOCK_SHARED, deadline_us, error))
        return false;

    int fd = file_open(folder, FILE_READ | FILE_FOLDER);
    g_array_append_val(locks, fd);
    gint64 wait_ms = MAX(0, deadline_us - g_get_monotonic_time()) / 1000;
    return lock_take(fd, kind, wait_ms) || errno != EAGAIN ||
           fail(error, ERROR_CONFLICT,
                "another apply, or another program, has kept %s locked for a minute; "
                "try again when it has ended",
                folder);
}

GArray *draft_lock_tree(const char *folder, GError **error)
{
    g_autoptr(GArray) locks = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(locks, (GDestroyNotify)fd_close);
    return lock_down_to(locks, folder, LOCK_EXCLUSIVE, g_get_monotonic_time() + MAX_WAIT_US, error)
               ? g_steal_pointer(&locks)
               : NULL;
}
