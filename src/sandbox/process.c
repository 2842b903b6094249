/* One launch: draw up its plan, hand it to a child, hear how it went, and tidy up after it. */
#include "sandbox/sandbox_internal.h"

#include "base/text.h"
#include "draft/draft.h"
#include "platform/fd.h"
#include "sandbox/environment.h"
#include "sandbox/plan.h"
#include "sandbox/protected_paths.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    MIN_FOLLOW_MS = 100,
    FOLLOW_REST_FACTOR = 20, /* so that following a large draft takes little of a core */
};

struct process {
    struct sandbox *sandbox;
    struct runner_client *client;
    struct process_events events;
    void *user;

    struct config *config;
    struct launch launch; /* with copies of the descriptors and of `argv`, `network`, `readable` */
    GVariant *start;

    GVariant *plan;
    GStrv absent;
    struct draft *draft;
    struct timer follow_timer;
    gint64 follow_ms; /* how long the last look at the draft took */
    struct pass *pass;

    int control;
    struct watch watch;
    bool is_killed, has_started;

    int wait_status;
    GError *error;
    GString *notes;
    struct draft_review *review;
};

static void close_descriptors(struct process *process)
{
    for (int i = 0; i < LAUNCH_FDS; i++)
        fd_close(&process->launch.fds[i]);
}

void process_abandon(struct process *process)
{
    watch_stop(&process->watch);
    timer_stop(&process->follow_timer);
    fd_close(&process->control);
}

void process_free(struct process *process)
{
    /* Something is left here only if the sandbox closed on a running script. */
    protected_paths_set_aside(process->has_started ? process->absent : NULL, process->notes);

    g_queue_remove(&process->sandbox->processes, process);
    process_abandon(process);
    close_descriptors(process);
    config_unref(process->config);
    g_strfreev(process->launch.argv);
    g_strfreev(process->launch.network);
    g_strfreev(process->launch.readable);
    g_clear_pointer(&process->start, g_variant_unref);
    g_clear_pointer(&process->plan, g_variant_unref);
    g_strfreev(process->absent);
    g_clear_pointer(&process->draft, draft_free);
    g_clear_error(&process->error);
    g_string_free(process->notes, TRUE);
    g_clear_pointer(&process->review, draft_review_free);
    g_free(process);
}

static void announce_end(void *data)
{
    struct process *process = data;
    if (process->sandbox->is_closing)
        return;
    struct process_end end = {
        .error = process->error,
        .exit_code = WEXITSTATUS(process->wait_status),
        .signal = WTERMSIG(process->wait_status),
        .notes = process->notes->len ? process->notes->str : NULL,
        .diff = process->review && process->review->change_count ? process->review->diff : NULL,
    };
    sandbox_refill(process->sandbox);
    process->events.on_end(&end, process->user);
    process_free(process);
}

static void follow_draft(void *data);

static void keep_originals(void *data)
{
    struct process *process = data;
    gint64 started_ms = clock_steady_ms();
    draft_keep_originals(process->draft);
    process->follow_ms = clock_steady_ms() - started_ms;
}

static void on_follow_due(void *data)
{
    struct process *process = data;
    loop_work_in(&process->sandbox->lane, keep_originals, follow_draft, process);
}

static void follow_draft(void *data)
{
    struct process *process = data;
    if (process->control >= 0 && process->draft)
        timer_start(&process->follow_timer,
                    MAX(MIN_FOLLOW_MS, process->follow_ms * FOLLOW_REST_FACTOR), on_follow_due,
                    process);
}

static void leave_draft(void *data)
{
    struct process *process = data;
    g_autoptr(GError) error = NULL;
    bool was_cut_off = process->has_started && (process->error || WTERMSIG(process->wait_status));
    process->review = draft_leave(process->draft, was_cut_off, &error);
    if (!process->has_started)
        g_clear_pointer(&process->review, draft_review_free);
    else if (process->review)
        text_append_line(process->notes, "%s", process->review->summary->str);
    else
        text_append_line(process->notes, "draft: %s", error->message);
    g_clear_pointer(&process->draft, draft_free);
}

static void conclude(struct process *process)
{
    close_descriptors(process);
    if (process->pass)
        net_proxy_dismiss(process->sandbox->proxy, process->pass, process->notes);
    g_auto(GStrv) absent = g_steal_pointer(&process->absent);
    protected_paths_set_aside(process->has_started ? absent : NULL, process->notes);

    if (process->draft)
        loop_work_in(&process->sandbox->lane, leave_draft, announce_end, process);
    else
        announce_end(process);
}

static void on_report(void *data)
{
    struct process *process = data;
    struct report report;
    int pid = 0;
    if (!report_receive(process->control, &report, &pid))
        report = (struct report){REPORT_EXITED, W_EXITCODE(0, SIGKILL)};

    if (report.kind == REPORT_STARTED) {
        if (!process->has_started && process->events.on_start)
            process->events.on_start(pid, process->user);
        process->has_started = true;
        return;
    }
    process->wait_status = report.wait_status;
    if (report.kind == REPORT_FAILED)
        fail(&process->error, report.code, "%s", report.message);
    else if (process->launch.is_isolate && WTERMSIG(report.wait_status) == SIGXCPU)
        fail(&process->error, ERROR_CPU_LIMIT,
             "used more than %" G_GINT64_FORMAT " s of CPU time (limits.cpuSeconds)",
             process->config->limits.cpu_seconds);

    watch_stop(&process->watch);
    timer_stop(&process->follow_timer);
    runner_client_take_back(process->client, fd_steal(&process->control));

    /* What kept this child from starting may be over before the next. */
    if (!process->has_started && report.kind == REPORT_FAILED)
        runner_client_forget(process->client);
    conclude(process);
}

static bool is_jailed(const struct process *process)
{
    return process->client->kind == &jail_runner;
}

static bool dispatch(struct process *process, GError **error)
{
    struct sandbox *sandbox = process->sandbox;
    const struct launch *launch = &process->launch;
    const char *scratch = sandbox->folders[FOLDER_SCRATCH];
    g_autoptr(GVariant) order =
        order_pack(&(struct order){process->config->limits, scratch, process->plan});
    size_t fd_count = launch->fds[LAUNCH_BRIDGE] < 0 ? LAUNCH_BRIDGE : LAUNCH_FDS;

    bool had_spare = process->client->spares.length > 0;
    process->control =
        runner_client_launch(process->client, order, process->start, launch->fds, fd_count, error);
    close_descriptors(process);
    if (process->control < 0)
        return false;

    /* A draft has no spare: its view of the project is refreshed as it is made. */
    if (process->draft)
        runner_client_forget(process->client);
    else if (had_spare)
        runner_client_refill(process->client, 1);

    watch_start(&process->watch, process->control, UV_READABLE, on_report, process);
    follow_draft(process);
    return true;
}

static bool join_draft(struct process *process)
{
    struct sandbox *sandbox = process->sandbox;
    const struct project *project = sandbox->project;
    process->draft =
        draft_join(sandbox->state_folder, sandbox->draft_folder,
                   project->pinned ? project->folder : project->root, process->launch.id,
                   &process->config->limits, process->notes, &process->error);
    if (!process->draft)
        return false;
    g_free(sandbox->draft_folder);
    sandbox->draft_folder = g_strdup(draft_folder(process->draft));
    return true;
}

static void build_plan(void *data)
{
    struct process *process = data;
    const struct sandbox *sandbox = process->sandbox;
    if (process->launch.mode == SANDBOX_DRAFT && !join_draft(process))
        return;

    g_autofree char *cache_folder = g_build_filename(sandbox->state_folder, CACHES_NAME, NULL);
    struct plan_request request = {
        .project = sandbox->project,
        .config = process->config,
        .shared_folder = sandbox->folders[FOLDER_SHARED],
        .cache_folder = cache_folder,
        .draft_folder = process->draft ? draft_layer(process->draft) : NULL,
        .program = process->launch.argv[0],
        .readable = process->launch.readable,
    };
    process->plan = plan_build(&request, &process->absent, &process->error);

    /* Whatever appears in the project during a draft is the user's own doing. */
    if (process->draft)
        g_clear_pointer(&process->absent, g_strfreev);
}

static void on_admitted(void *data)
{
    struct process *process = data;
    if (process->is_killed)
        process->wait_status = W_EXITCODE(0, SIGKILL);
    if (process->error || process->is_killed ||
        (process->pass && !net_proxy_check(process->sandbox->proxy, &process->error)) ||
        !dispatch(process, &process->error))
        conclude(process);
}

static void on_planned(void *data)
{
    struct process *process = data;
    struct net_proxy *proxy = process->sandbox->proxy;
    const struct launch *launch = &process->launch;
    if (process->sandbox->is_closing)
        return;
    if (!process->error && !process->is_killed && is_jailed(process))
        process->pass =
            net_proxy_admit(proxy, process->config, launch->network, launch->background);
    if (!process->pass || !net_proxy_await(proxy, process->pass, on_admitted, process))
        on_admitted(process);
}

static void set_path(GStrv *env, const char *name, const char *folder, const char *file)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    *env = g_environ_setenv(*env, name, path, TRUE);
}

static GVariant *pack_start(const struct process *process, const struct launch *launch)
{
    char *const *folders = process->sandbox->folders;
    bool is_confined = launch->mode != SANDBOX_HOST;
    g_autofree char *own_bin = g_build_filename(folders[FOLDER_SHARED], "bin", NULL);
    g_auto(GStrv) env = environment_new(launch->config, is_confined, own_bin);
    if (is_confined)
        set_path(&env, "GIT_CONFIG_SYSTEM", folders[FOLDER_SHARED], "etc/gitconfig");
    if (is_jailed(process))
        environment_set(&env, net_proxy_variables);
    else
        set_path(&env, "TMPDIR", folders[FOLDER_SCRATCH], "tmp");
    if (is_confined && !is_jailed(process))
        set_path(&env, "HOME", folders[FOLDER_SCRATCH], "home");
    environment_set(&env, (const char *const *)launch->env);
    return start_pack(&(struct start){(const char **)launch->argv, (const char **)env, launch->cwd,
                                      launch->background});
}

static bool copy_descriptors(int *fds, const int *borrowed, GError **error)
{
    for (int i = 0; i < LAUNCH_FDS; i++) {
        if (i == LAUNCH_BRIDGE && borrowed[i] < 0)
            break;
        fds[i] = borrowed[i] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC)
                                 : fcntl(borrowed[i], F_DUPFD_CLOEXEC, 0);
        if (fds[i] < 0)
            return fail_errno(error, ERROR_FAILED, "cannot hand descriptors to the script");
    }
    return true;
}

struct process *sandbox_launch(struct sandbox *sandbox, const struct launch *launch,
                               const struct process_events *events, void *user, GError **error)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    struct runner_client *client = sandbox_choose(sandbox, launch, notes, error);
    if (!client)
        return NULL;

    struct process *process = g_new(struct process, 1);
    *process = (struct process){
        .sandbox = sandbox,
        .client = client,
        .events = *events,
        .user = user,
        .config = config_ref((struct config *)launch->config),
        .launch = {.is_isolate = launch->is_isolate,
                   .mode = launch->mode,
                   .network = g_strdupv(launch->network),
                   .background = launch->background,
                   .id = launch->id,
                   .argv = g_strdupv(launch->argv),
                   .readable = g_strdupv(launch->readable),
                   .fds = {-1, -1, -1, -1}},
        .control = -1,
        .notes = g_steal_pointer(&notes),
    };
    process->start = launch->is_isolate ? NULL : pack_start(process, launch);
    g_queue_push_tail(&sandbox->processes, process);

    bool needs_plan = !launch->is_isolate && launch->mode != SANDBOX_HOST;
    if (!copy_descriptors(process->launch.fds, launch->fds, error) ||
        (!needs_plan && !dispatch(process, error))) {
        process_free(process);
        return NULL;
    }
    if (!needs_plan)
        return process;

    /* The spare that is due is better made while the plan is drawn than after. */
    if (sandbox->refill.handle)
        runner_client_refill(client, 1);
    loop_work_in(&sandbox->lane, build_plan, on_planned, process);
    return process;
}

void process_take_notes(struct process *process, GString *notes)
{
    /* Before and after the script runs, the notes may be in the lane's hands. */
    if (process->control < 0)
        return;
    if (process->pass)
        net_proxy_take_notes(process->pass, process->notes);
    if (process->notes->len)
        text_append_line(notes, "%s", process->notes->str);
    g_string_truncate(process->notes, 0);
}

void process_kill(struct process *process)
{
    process->is_killed = true;
    if (process->control >= 0)
        shutdown(process->control, SHUT_WR);
}
