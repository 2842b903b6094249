#include "sandbox/runner.h"

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "sandbox/family.h"
#include "sandbox/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool serve_host(const struct order *order, GError **error)
{
    supervisor_run(&(struct supervisor){*order, .scratch_mount = -1});
    return true;
}

const struct runner_kind host_runner = {"host", .serve = serve_host};

static const struct runner_kind *const kinds[] = {&host_runner, &jail_runner, &landlock_runner,
                                                  &isolate_runner};

struct runner {
    const struct runner_kind *kind;
    bool server_is_gone;
    int signals;
    GHashTable *children; /* pid -> its lifeline if we supervise it, else -1 */
};

/* The start is awaited first: closing a socket with a message unread would lose the report. */
static void refuse_start(int lifeline, const GError *error)
{
    char start;
    if (recv(lifeline, &start, sizeof start, 0) > 0)
        report_failure(lifeline, error);
}

static G_NORETURN void be_child(const struct runner_kind *kind, const struct order *order,
                                int lifeline, GError *error)
{
    dup3(lifeline, WIRE_FD, O_CLOEXEC);
    closefrom(WIRE_FD + 1);
    if (error || !kind->serve(order, &error))
        refuse_start(WIRE_FD, error);
    _exit(0);
}

static void take_order(struct runner *runner)
{
    auto_fd int lifeline = -1;
    g_autoptr(GVariant) message = wire_receive(WIRE_FD, ORDER_TYPE, &lifeline, 1);
    runner->server_is_gone = !message;
    if (!message)
        return;

    const struct runner_kind *kind = runner->kind;
    struct order order = order_unpack(message);
    g_autoptr(GVariant) plan G_GNUC_UNUSED = order.plan;
    g_autoptr(GError) error = NULL;
    if (kind->arrange)
        kind->arrange(&order, &error);

    int pid =
        kind->namespaces ? syscall(SYS_clone, kind->namespaces | SIGCHLD, 0, 0, 0, 0) : fork();
    if (pid == 0)
        be_child(kind, &order, lifeline, error);
    if (pid < 0) {
        g_clear_error(&error);
        fail_errno(&error, ERROR_FAILED, "cannot start a process");
        report_failure(lifeline, error);
        return;
    }
    g_hash_table_insert(runner->children, GINT_TO_POINTER(pid),
                        GINT_TO_POINTER(kind->is_supervised ? fd_steal(&lifeline) : -1));
}

static void reap(struct runner *runner)
{
    struct signalfd_siginfo signal;
    if (read(runner->signals, &signal, sizeof signal) < 0)
        return;

    bool may_have_orphans = false;
    struct report report = {REPORT_EXITED};
    for (int pid; (pid = waitpid(-1, &report.wait_status, WNOHANG)) > 0;) {
        void *value = GINT_TO_POINTER(-1);
        bool is_known =
            g_hash_table_steal_extended(runner->children, GINT_TO_POINTER(pid), NULL, &value);
        auto_fd int lifeline = GPOINTER_TO_INT(value);
        if (lifeline >= 0)
            report_send(lifeline, &report);
        may_have_orphans |= !is_known || report.wait_status != 0;
    }

    /* A supervisor that is killed leaves its tree to us, unless that dies with its namespace. */
    if (may_have_orphans && !runner->kind->is_supervised && !runner->kind->namespaces)
        family_kill_children(runner->children);
}

static void take_turn(struct runner *runner)
{
    guint count = 0, capacity = g_hash_table_size(runner->children) + 2;
    g_autofree struct pollfd *events = g_new(struct pollfd, capacity);
    g_autofree int *pids = g_new(int, capacity);
    GHashTableIter children;
    g_hash_table_iter_init(&children, runner->children);
    for (void *pid, *lifeline; g_hash_table_iter_next(&children, &pid, &lifeline); count++) {
        events[count] = (struct pollfd){GPOINTER_TO_INT(lifeline), POLLRDHUP};
        pids[count] = GPOINTER_TO_INT(pid);
    }
    events[count] = (struct pollfd){runner->signals, POLLIN};
    events[count + 1] = (struct pollfd){runner->server_is_gone ? -1 : WIRE_FD, POLLIN};
    poll(events, capacity, -1);

    for (guint i = 0; i < count; i++) {
        if (events[i].revents) {
            kill(pids[i], SIGKILL);
            waitid(P_PID, pids[i], &(siginfo_t){0}, WEXITED | WNOWAIT);
        }
    }
    if (events[count].revents)
        reap(runner);
    if (events[count + 1].revents)
        take_order(runner);
}

/* Signals are blocked here and in supervisors: they end when the server does, having tidied up. */
static int take_over_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return fd;
}

int runner_main(int argc, char **argv, const struct isolate_hooks *isolate)
{
    struct runner runner = {0};
    for (size_t i = 0; argc == 3 + FOLDER_COUNT && i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kinds[i]->name, argv[2]))
            runner.kind = kinds[i];
    if (!runner.kind || fcntl(WIRE_FD, F_SETFD, FD_CLOEXEC) < 0) {
        g_printerr("sluice: the runner is started by the server, not by hand\n");
        return 2;
    }
    prctl(PR_SET_NAME, "sluice");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    fcntl(LAUNCH_BRIDGE, F_SETFD, FD_CLOEXEC);
    runner.signals = take_over_signals();

    g_autoptr(GError) error = NULL;
    struct runner_setting setting = {argv + 3, isolate};
    if (runner.kind->prepare && !runner.kind->prepare(&setting, &error)) {
        report_failure(WIRE_FD, error);
        _exit(1);
    }
    report_send(WIRE_FD, &(struct report){REPORT_READY});

    runner.children = g_hash_table_new(NULL, NULL);
    while (!runner.server_is_gone || g_hash_table_size(runner.children) > 0)
        take_turn(&runner);
    family_end();
    if (runner.kind->finish)
        runner.kind->finish();
    each_string(folder, setting.folders)
        files_remove_tree(folder);
    _exit(0);
}
