#include "platform/utility.h"

#include "base/text.h"
#include "platform/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_OUTPUT_BYTES = 256 << 20
};

static const char *const folders[] = {
    "/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin", NULL,
};

static int spawn(char **argv, const posix_spawn_file_actions_t *files)
{
    int pid;
    each_string(folder, folders) {
        g_autofree char *path = g_build_filename(folder, argv[0], NULL);
        if ((errno = posix_spawn(&pid, path, files, NULL, argv, environ)) == 0)
            return pid;
    }
    return -1;
}

GString *utility_run(char **argv, const int *fds, size_t fd_count, int *wait_status, GError **error)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return NULL;
    auto_fd int output = ends[0];

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    for (size_t i = 0; i < fd_count; i++)
        posix_spawn_file_actions_adddup2(&files, fds[i], i ? STDERR_FILENO + i : STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int pid = spawn(argv, &files);
    posix_spawn_file_actions_destroy(&files);
    fd_close(&ends[1]);
    if (pid < 0) {
        fail_errno(error, ERROR_NO_RUNTIME, "cannot run %s", argv[0]);
        return NULL;
    }

    GString *text = fd_read_all(output, MAX_OUTPUT_BYTES, argv[0], error);
    fd_close(&output);
    *wait_status = W_EXITCODE(255, 0);
    TEMP_FAILURE_RETRY(waitpid(pid, wait_status, 0));
    return text;
}

GString *utility_output(char **argv, const int *fds, size_t fd_count, GError **error)
{
    int ignored;
    return utility_run(argv, fds, fd_count, &ignored, error);
}
