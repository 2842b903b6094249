#include "platform/utility.h"

#include "platform/child.h"

enum {
    MAX_OUTPUT_BYTES = 256 << 20
};

static const char *const folders[] = {
    "/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin", NULL,
};

GString *utility_run(char **argv, const int *fds, size_t fd_count, int *status, GError **error)
{
    int all[] = {fds[0], -1, -1, -1, -1};
    g_assert(fd_count + 2 <= G_N_ELEMENTS(all));
    memcpy(all + 3, fds + 1, (fd_count - 1) * sizeof *fds);
    struct child_options options = {argv, .folders = folders, .fds = all, .fd_count = fd_count + 2};
    return child_output(&options, MAX_OUTPUT_BYTES, argv[0], status, error);
}
