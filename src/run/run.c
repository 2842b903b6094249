#include "run/run.h"

#include "access/file_view.h"
#include "audit/audit.h"
#include "base/text.h"
#include "isolate/isolate.h"
#include "platform/fd.h"
#include "run/bridge/bridge.h"
#include "run/capture.h"
#include "run/draft_notes.h"
#include "run/runtime.h"
#include "run/typescript.h"
#include "sandbox/sandbox.h"

#include <errno.h>
#include <unistd.h>

/* Nobody is watching: no colour, no pager, no prompt, and nothing held back in a buffer. */
static const char *const quiet_env[] = {
    "NO_COLOR=1", "TERM=dumb",     "FORCE_COLOR=0",         "CLICOLOR=0",
    "PAGER=cat",  "GIT_PAGER=cat", "GIT_TERMINAL_PROMPT=0", "PYTHONUNBUFFERED=1",
    NULL,
};

struct run {
    struct workspace *workspace;
    struct config *config;
    const struct run_events *events;
    void *user;

    struct launch launch;
    const struct runtime *runtime; /* NULL for the isolate */
    char *program;
    GString *code;
    char *cwd;
    struct runtime_command command;

    struct spool *output;
    struct capture capture;
    struct bridge *bridge;
    struct cancel compiling;
    struct process *process; /* NULL while TypeScript is compiled, and once it has ended */
    struct timer deadline;
    gint64 timeout_ms, started_ms;
    struct run_result result; /* its ending is set by the first thing to end the run */
};

static void run_free(struct run *run)
{
    timer_stop(&run->deadline);
    if (run->bridge)
        bridge_end(run->bridge, &run->result, NULL, NULL); /* never used, so it ends at once */
    capture_close(&run->capture);
    runtime_command_clear(&run->command);
    g_strfreev(run->launch.network);
    g_strfreev(run->launch.readable);
    g_free(run->program);
    g_free(run->cwd);
    g_string_free(run->code, TRUE);
    g_free(run->result.ending);
    g_string_free(run->result.notes, TRUE);
    g_ptr_array_unref(run->result.images);
    config_unref(run->config);
    g_free(run);
}
typedef struct run Run;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

/* Takes `ending`. */
static void set_ending(struct run *run, char *ending, bool failed)
{
    if (run->result.ending) {
        g_free(ending);
        return;
    }
    run->result.ending = ending;
    run->result.failed = failed;
}

void run_stop(struct run *run, const char *reason)
{
    set_ending(run, g_strdup(reason), true);
    if (run->process)
        process_kill(run->process);
    else
        cancel_fire(&run->compiling);
}

void run_take_notes(struct run *run, GString *notes)
{
    if (!run->process)
        return;
    process_take_notes(run->process, notes);
    error_hints_give(&run->capture.hints, false, notes);
}

static void on_deadline(void *data)
{
    struct run *run = data;
    bool may_be_raised = run->timeout_ms < RUN_MAX_TIMEOUT_MS || run->launch.background;
    g_autofree char *reason =
        g_strdup_printf("TIMEOUT: killed after %" G_GINT64_FORMAT " ms%s", run->timeout_ms,
                        may_be_raised  ? "; raise timeoutMs"
                        : run->runtime ? "; use background: true for longer work"
                                       : "");
    run_stop(run, reason);
}

static void on_output(void *data)
{
    struct run *run = data;
    gint64 limit_mb = run->config->limits.output_mb;
    if (!run->launch.background && spool_produced_bytes(run->output) > limit_mb << 20) {
        g_autofree char *reason = g_strdup_printf(
            "OUTPUT_LIMIT: killed after printing %" G_GINT64_FORMAT " MB (limits.outputMb)",
            limit_mb);
        run_stop(run, reason);
    }
    if (run->events->on_output)
        run->events->on_output(run->user);
}

static void on_start(int pid, void *user)
{
    struct run *run = user;
    if (run->events->on_start)
        run->events->on_start(pid, run->user);
}

static char *describe_end(const struct process_end *end)
{
    if (end->error)
        return error_describe(end->error);
    if (!end->signal)
        return g_strdup_printf("exit %d", end->exit_code);
    const char *name = sigabbrev_np(end->signal);
    return name ? g_strconcat("killed by SIG", name, NULL)
                : g_strdup_printf("killed by signal %d", end->signal);
}

static void audit(const struct run *run)
{
    struct audit_run record = {
        .caller = run->workspace->caller,
        .id = run->launch.id,
        .tool = run->runtime ? "ctx_execute" : "ctx_query",
        .language = run->program,
        .sandbox = run->runtime ? sandbox_mode_names[run->launch.mode] : "isolate",
        .script = run->code->str,
        .ending = run->result.ending,
        .failed = run->result.failed,
        .duration_ms = run->result.duration_ms,
    };
    audit_run(run->workspace->broker, &record);
}

/* The isolate has better words for its failures than an exit code. */
static void explain_isolate(struct run *run, const struct process_end *end)
{
    if (bridge_failure(run->bridge))
        set_ending(run, g_strdup(bridge_failure(run->bridge)), true);
    else if (!end->error && end->exit_code == ISOLATE_EXIT_MEMORY)
        set_ending(run,
                   g_strdup_printf("MEMORY_LIMIT: the script needed over %" G_GINT64_FORMAT
                                   " MB (limits.memoryMb); work on less at a time",
                                   run->config->limits.memory_mb),
                   true);
}

static void on_bridge_ended(void *data)
{
    g_autoptr(Run) run = data;
    run->result.duration_ms = clock_steady_ms() - run->started_ms;
    audit(run);
    run->events->on_done(&run->result, run->user);
}

static void on_end(const struct process_end *end, void *user)
{
    struct run *run = user;
    run->process = NULL;
    timer_stop(&run->deadline);
    capture_close(&run->capture);
    if (!run->runtime)
        explain_isolate(run, end);
    set_ending(run, describe_end(end), end->error || end->signal || end->exit_code);
    if (end->notes)
        text_append_line(run->result.notes, "%s", end->notes);
    error_hints_give(&run->capture.hints, !run->result.failed, run->result.notes);
    if (end->diff)
        draft_notes_offer(run->result.notes, run->workspace, run->launch.id, end->diff);
    if (bridge_end(g_steal_pointer(&run->bridge), &run->result, on_bridge_ended, run))
        on_bridge_ended(run);
}

/* A script could not see what the view hides, and would fail with a less helpful message. */
static bool check_path(struct run *run, const char *argument, const char *path, GError **error)
{
    if (access(path, F_OK) < 0) {
        int cause = errno;
        g_autofree char *shown = text_excerpt(path, 300);
        return fail(error, ERROR_NOT_FOUND, "%s %s: %s", argument, shown, g_strerror(cause));
    }
    if (run->launch.mode == SANDBOX_HOST)
        return true;
    g_autoptr(FileView) view = file_view_new(run->workspace->project, run->config);
    auto_fd int fd = file_view_open(view, path, error);
    return fd >= 0;
}

static bool choose_folder(struct run *run, const char *cwd, GError **error)
{
    run->cwd = g_canonicalize_filename(cwd ?: ".", run->workspace->project->folder);
    if (!cwd)
        return true;
    return check_path(run, "cwd", run->cwd, error) &&
           (g_file_test(run->cwd, G_FILE_TEST_IS_DIR) ||
            fail(error, ERROR_BAD_ARGUMENTS, "cwd %s is not a folder", run->cwd));
}

static bool offer_file(struct run *run, const char *file, GError **error)
{
    gint64 id = store_parse_id(file);
    g_autofree char *path = id ? store_path(run->workspace->store, id)
                               : g_canonicalize_filename(file, run->workspace->project->folder);
    auto_fd int stored = id ? store_open(run->workspace->store, id, error) : -1;
    if (id ? stored < 0 : !check_path(run, "file", path, error))
        return false;
    if (id)
        text_list_take(&run->launch.readable, g_strdup(path));
    text_list_take(&run->command.env, g_strconcat("CTX_FILE=", path, NULL));
    return true;
}

static bool prepare_command(struct run *run, GError **error)
{
    struct workspace *workspace = run->workspace;
    const char *shared = sandbox_shared_folder(workspace->sandbox, error);
    if (!shared || (!workspace->has_sdk && !runtime_install_sdk(shared, error)))
        return false;
    workspace->has_sdk = true;

    each_string(variable, quiet_env)
        text_list_take(&run->command.env, g_strdup(variable));
    text_list_take(&run->command.env, g_strconcat("PWD=", run->cwd, NULL));
    return runtime_prepare(&run->command, run->runtime, run->program, run->code, shared, error);
}

static bool launch(struct run *run, GError **error)
{
    static const struct process_events events = {on_start, on_end};
    struct capture *capture = &run->capture;
    if ((run->runtime && !prepare_command(run, error)) ||
        !capture_open(capture, run->output, run->launch.background, on_output, run, error))
        return false;

    if (run->runtime && !sandbox_lacks_sockets(run->workspace->sandbox, run->launch.mode))
        capture->hints.mode = run->launch.mode;
    bool reads_code = !run->runtime || run->command.reads_stdin;
    auto_fd int input = reads_code ? fd_from_bytes(run->code->str, run->code->len) : -1;
    if (reads_code && input < 0)
        return fail_errno(error, ERROR_FAILED, "cannot hand over the script");

    auto_fd int bridge_fd = -1;
    char *variable;
    if (!bridge_open(run->bridge, &bridge_fd, &variable, error))
        return false;
    if (variable)
        text_list_take(&run->command.env, variable);

    run->launch.argv = run->command.argv;
    run->launch.env = run->command.env;
    run->launch.cwd = run->cwd;
    run->launch.fds[LAUNCH_STDIN] = input;
    run->launch.fds[LAUNCH_STDOUT] = capture->pipes[0].write_fd;
    run->launch.fds[LAUNCH_STDERR] = capture->pipes[capture->pipe_count - 1].write_fd;
    run->launch.fds[LAUNCH_BRIDGE] = bridge_fd;
    struct sandbox *sandbox = run->runtime ? run->workspace->sandbox : run->workspace->isolates;
    run->process = sandbox_launch(sandbox, &run->launch, &events, run, error);
    capture_release(capture);
    return run->process;
}

static void on_compiled(const char *javascript, const GError *fault, void *user)
{
    struct run *run = user;
    g_autoptr(GError) error = NULL;
    if (javascript)
        g_string_assign(run->code, javascript);
    if (!javascript || !launch(run, &error))
        on_end(&(struct process_end){fault ?: error}, run);
}

struct run *run_start(struct workspace *workspace, const struct script *script, gint64 id,
                      struct spool *output, const struct run_events *events, void *user,
                      GError **error)
{
    struct config *config = workspace->config;
    g_autoptr(Run) run = g_new(struct run, 1);
    *run = (struct run){
        .workspace = workspace,
        .config = config_ref(config),
        .events = events,
        .user = user,
        .launch = {.is_isolate = !script->language,
                   .mode = script->mode,
                   .config = config,
                   .network = g_strdupv(script->network),
                   .background = script->background,
                   .id = id},
        .runtime = script->language ? runtime_named(script->language) : NULL,
        .code = g_string_new_len(script->code, script->code_length),
        .output = output,
        .bridge = bridge_new(workspace, config, script, id),
        .timeout_ms = script->timeout_ms,
        .started_ms = clock_steady_ms(),
        .result = {.notes = g_string_new(NULL), .images = g_ptr_array_new_with_free_func(g_free)},
    };

    if (script->language && !(run->program = runtime_find(script->language, error)))
        return NULL;
    if (!choose_folder(run, script->cwd, error) ||
        (script->file && !offer_file(run, script->file, error)))
        return NULL;
    if (run->runtime && runtime_is_typescript(run->runtime))
        typescript_compile(run->code->str, run->code->len, workspace->project, &run->compiling,
                           on_compiled, run);
    else if (!launch(run, error))
        return NULL;
    if (run->timeout_ms > 0)
        timer_start(&run->deadline, run->timeout_ms, on_deadline, run);
    return g_steal_pointer(&run);
}
