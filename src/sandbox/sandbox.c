#include "sandbox/sandbox.h"

#include "base/fd.h"
#include "base/files.h"
#include "base/loop.h"
#include "base/text.h"
#include "sandbox/environment.h"
#include "sandbox/supplier.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct sandbox {
    GStrv folders;
    struct supplier host, isolate;
    GQueue processes;
};

struct process {
    struct sandbox *sandbox;
    struct supplier *supplier;
    GVariant *order;
    struct process_events events;
    void *user;
    int lifeline;
    struct watch watch;
};

struct sandbox *sandbox_new(const struct project *project, const char *state_folder)
{
    struct sandbox *sandbox = g_new0(struct sandbox, 1);
    sandbox->host.kind = &host_runner;
    sandbox->isolate.kind = &isolate_runner;
    return sandbox;
}

static void process_free(struct process *process)
{
    g_queue_remove(&process->sandbox->processes, process);
    watch_stop(&process->watch);
    fd_close(&process->lifeline);
    g_variant_unref(process->order);
    g_free(process);
}

void sandbox_free(struct sandbox *sandbox)
{
    while (sandbox->processes.head)
        process_free(sandbox->processes.head->data);
    int pids[] = {supplier_stop(&sandbox->host), supplier_stop(&sandbox->isolate)};
    for (size_t i = 0; i < G_N_ELEMENTS(pids); i++)
        if (pids[i])
            waitpid(pids[i], NULL, 0);
    each_string(folder, sandbox->folders)
        files_remove_tree(folder);
    g_strfreev(sandbox->folders);
    g_free(sandbox);
}

const char *sandbox_shared_folder(struct sandbox *sandbox, GError **error)
{
    if (sandbox->folders)
        return sandbox->folders[0];
    g_autofree char *folder = g_strdup("/dev/shm/sluice-XXXXXX");
    if (!g_mkdtemp(folder)) {
        fail_errno(error, ERROR_FAILED, "cannot make %s", folder);
        return NULL;
    }
    text_list_take(&sandbox->folders, g_strdup(folder));
    g_autofree char *bin = g_build_filename(folder, "bin", NULL);
    g_autofree char *link = g_build_filename(bin, "sluice", NULL);
    g_autofree char *program = files_own_program();
    if (!files_make_folder(bin, error) || symlink(program, link) < 0)
        return NULL;
    return sandbox->folders[0];
}

static void on_report(void *data)
{
    struct process *process = data;
    struct report report;
    int pid = 0;
    if (!report_receive(process->lifeline, &report, &pid))
        report = (struct report){REPORT_EXITED, W_EXITCODE(0, SIGKILL)};
    if (report.kind == REPORT_STARTED) {
        if (process->events.on_start)
            process->events.on_start(pid, process->user);
        return;
    }
    g_autoptr(GError) error = NULL;
    if (report.kind == REPORT_FAILED)
        fail(&error, report.code, "%s", report.message);
    struct process_end end = {error, WEXITSTATUS(report.wait_status), WTERMSIG(report.wait_status)};
    supplier_restock(process->supplier, process->order);
    process->events.on_end(&end, process->user);
    process_free(process);
}

struct process *sandbox_launch(struct sandbox *sandbox, const struct launch *launch,
                               const struct process_events *events, void *user, GError **error)
{
    struct supplier *supplier = launch->is_isolate ? &sandbox->isolate : &sandbox->host;
    const char *shared = sandbox_shared_folder(sandbox, error);
    if (!shared || !supplier_start(supplier, sandbox->folders, error))
        return NULL;

    g_autofree char *bin = g_build_filename(shared, "bin", NULL);
    g_auto(GStrv) env = environment_new(launch->config, false, bin);
    environment_set(&env, (const char *const *)launch->env);
    g_autoptr(GVariant) order = order_pack(&(struct order){launch->config->limits, bin});
    g_autoptr(GVariant) start = start_pack(
        &(struct start){(const char **)launch->argv, launch->is_isolate ? NULL : (const char **)env,
                        launch->cwd, launch->background});

    auto_fd int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int fds[LAUNCH_FDS];
    for (int i = 0; i < LAUNCH_FDS; i++)
        fds[i] = launch->fds[i] < 0 ? null : launch->fds[i];
    size_t count = launch->fds[LAUNCH_BRIDGE] < 0 ? LAUNCH_BRIDGE : LAUNCH_FDS;
    int lifeline = supplier_launch(supplier, order, start, fds, count, error);
    if (lifeline < 0)
        return NULL;

    struct process *process = g_new(struct process, 1);
    *process = (struct process){sandbox, supplier, g_variant_ref(order), *events, user, lifeline};
    g_queue_push_tail(&sandbox->processes, process);
    watch_start(&process->watch, lifeline, UV_READABLE, on_report, process);
    return process;
}

void process_kill(struct process *process)
{
    shutdown(process->lifeline, SHUT_WR);
}

bool sandbox_lacks_sockets(struct sandbox *sandbox, enum sandbox_mode mode)
{
    return false;
}
