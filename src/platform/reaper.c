#include "platform/reaper.h"

#include "base/loop.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EOF_GRACE_MS = 400,
    TERM_GRACE_MS = 800,
    KILL_ROUND_MS = 20,
    STATUS_NOT_STARTED = 127,
};

struct keeper {
    pid_t command; /* which leads a process group; 0 once it has been reaped */
    int status;
    int signals;
};

/* Returns whether any child is left. */
static bool reap(struct keeper *keeper)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != keeper->command)
            continue;
        keeper->command = 0;
        keeper->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return pid == 0;
}

static int next_signal(struct keeper *keeper)
{
    struct signalfd_siginfo caught;
    return read(keeper->signals, &caught, sizeof caught) > 0 ? (int)caught.ssi_signo : 0;
}

static void wait_for_ending(struct keeper *keeper)
{
    struct pollfd fds[] = {{KEEPER_LIFELINE_FD, POLLIN}, {keeper->signals, POLLIN}};
    while (reap(keeper) && keeper->command) {
        poll(fds, G_N_ELEMENTS(fds), -1);
        if (fds[0].revents || (fds[1].revents && next_signal(keeper) != SIGCHLD))
            return;
    }
}

static bool is_alone_within(struct keeper *keeper, int patience_ms)
{
    gint64 deadline_ms = clock_steady_ms() + patience_ms;
    while (reap(keeper)) {
        gint64 left_ms = deadline_ms - clock_steady_ms();
        if (left_ms <= 0)
            return false;
        poll(&(struct pollfd){keeper->signals, POLLIN}, 1, left_ms);
        next_signal(keeper);
    }
    return true;
}

/* Orphans become our children, so rounds of this reach even those who left the command's group. */
static void signal_children(struct keeper *keeper, int signal)
{
    g_autofree char *listed = NULL;
    g_file_get_contents("/proc/thread-self/children", &listed, NULL, NULL);
    if (keeper->command)
        kill(-keeper->command, signal);
    pid_t child;
    for (char *at = listed; at && (child = strtol(at, &at, 10)) > 0;)
        if (getpgid(child) != keeper->command)
            kill(child, signal);
}

static int spawn(struct keeper *keeper, char **command)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t how;
    posix_spawnattr_init(&how);
    posix_spawnattr_setsigmask(&how, &none);
    posix_spawnattr_setsigdefault(&how, &all);
    posix_spawnattr_setflags(&how, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                       POSIX_SPAWN_SETPGROUP);
    return posix_spawnp(&keeper->command, command[0], NULL, &how, command, environ);
}

_Noreturn void keeper_main(char **command)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGHUP);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    prctl(PR_SET_NAME, KEEPER_NAME);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    closefrom(KEEPER_LIFELINE_FD + 1);
    fcntl(KEEPER_LIFELINE_FD, F_SETFD, FD_CLOEXEC);

    struct keeper keeper = {.signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)};
    int fault = spawn(&keeper, command);
    if (fault) {
        dprintf(STDERR_FILENO, "cannot start %s: %s\n", command[0], g_strerror(fault));
        _exit(STATUS_NOT_STARTED);
    }
    close(STDIN_FILENO);
    close(STDOUT_FILENO);

    wait_for_ending(&keeper);
    if (!is_alone_within(&keeper, keeper.command ? EOF_GRACE_MS : 0))
        signal_children(&keeper, SIGTERM);
    for (int wait_ms = TERM_GRACE_MS; !is_alone_within(&keeper, wait_ms); wait_ms = KILL_ROUND_MS)
        signal_children(&keeper, SIGKILL);
    _exit(keeper.status);
}
