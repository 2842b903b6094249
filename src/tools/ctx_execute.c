/* ctx_execute: runs a script with a real runtime. */
#include "access/shell.h"
#include "platform/fd.h"
#include "run/job.h"
#include "run/runtime.h"
#include "store/integrity.h"
#include "tools/sandbox_consent.h"
#include "tools/script.h"

/* A job's id is given out once it has a process and a record. */
struct starting {
    struct request *request;
    struct job *job;
    struct job_observer observer;
};

static void on_job_recorded(const GError *error, void *data)
{
    g_autofree struct starting *starting = data;
    if (error)
        request_note(starting->request, "not stored: %s", error->message);
    g_autofree char *notes = job_take_notes(starting->job);
    request_note(starting->request, "%s", notes);
    request_reply(starting->request, starting->job->reply);
    job_unref(starting->job);
}

static void on_job_changed(void *data)
{
    struct starting *starting = data;
    struct job *job = starting->job;
    if (!job->pid && !job->is_over)
        return;
    job_unobserve(job, &starting->observer);

    struct store_name name = store_name(job->id);
    g_autofree char *reply =
        job->pid ? g_strdup_printf("started %s, pid %d\nctx_job({\"id\":\"%s\",\"waitMs\":30000})",
                                   name.text, job->pid, name.text)
                 : g_strdup(job->ending);
    starting->request->failed = !job->pid;
    job_record(job, reply, on_job_recorded, starting);
}

static void start_job(struct request *request, const struct script *script)
{
    g_autoptr(GError) error = NULL;
    struct job *job = job_start(request->workspace, script, &error);
    if (!job) {
        request_fail(request, error);
        return;
    }
    struct starting *starting = g_new(struct starting, 1);
    *starting = (struct starting){request, job_ref(job)};
    job_observe(job, &starting->observer, on_job_changed, starting);
}

static enum sandbox_mode mode_of(const struct request *request)
{
    const char *name = request_string(request, "sandbox");
    for (int mode = 0; name && sandbox_mode_names[mode]; mode++)
        if (g_str_equal(sandbox_mode_names[mode], name))
            return mode;
    return request->config->sandbox.mode;
}

static void start(struct request *request)
{
    g_auto(GStrv) network = request_strings(request, "network");
    struct script script = script_of(request);
    script.language = request_string(request, "language");
    script.file = request_string(request, "file");
    script.cwd = request_string(request, "cwd");
    script.mode = mode_of(request);
    script.network = network;
    (script.background ? start_job : script_run)(request, &script);
}

static void await_runner(struct request *request)
{
    script_await_runner(request, false, mode_of(request), start);
}

struct checking {
    struct request *request;
    gint64 id;
    GError *error;
};

static void check_file(void *data)
{
    struct checking *checking = data;
    int fd =
        integrity_open_source(checking->request->workspace->store, checking->id, &checking->error);
    fd_close(&fd);
}

static void on_file_checked(void *data)
{
    g_autofree struct checking *checking = data;
    g_autoptr(GError) error = checking->error;
    if (error)
        request_fail(checking->request, error);
    else
        await_runner(checking->request);
}

/* A script reads stored output for itself, so that is checked first. */
static void prepare(struct request *request)
{
    struct checking checking = {request, store_parse_id(request_string(request, "file") ?: "")};
    if (checking.id)
        loop_work(check_file, on_file_checked, g_memdup2(&checking, sizeof checking));
    else
        await_runner(request);
}

/* The user's rule that a shell script breaks, or NULL. */
static const char *broken_rule(const struct request *request)
{
    if (!request->config->refused_commands ||
        !runtime_is_shell(runtime_named(request_string(request, "language"))))
        return NULL;
    g_auto(ShellScript) script = shell_read(request_string(request, "code"));
    return shell_find_match(&script, request->config->refused_commands);
}

static void handle(struct request *request)
{
    const char *rule = broken_rule(request);
    if (rule) {
        request_refuse(
            request, ERROR_DENIED,
            "nothing was run: the user's rule Bash(%s) denies or asks about a command in "
            "this script, so only your own shell tool may try it",
            rule);
        return;
    }
    bool is_confined = request->config->sandbox.mode != SANDBOX_HOST;
    bool leaves_sandbox = mode_of(request) == SANDBOX_HOST;
    g_auto(GStrv) hosts = request_strings(request, "network");
    if (leaves_sandbox && !is_confined)
        prepare(request);
    else
        sandbox_consent_get(
            request, &(struct sandbox_consent){"Run this script", leaves_sandbox, hosts}, prepare);
}

static const struct param params[] = {
    {"language", PARAM_STRING, "shell, python, javascript, typescript, or a runtime on PATH",
     .required = true},
    {"code", PARAM_STRING, .required = true, .takes_nul = true},
    {"file", PARAM_STRING, "path or stored id, given as $CTX_FILE"},
    {"intent", PARAM_STRING, "words to find in long output"},
    {"timeoutMs", PARAM_INTEGER, .alias = "timeout"},
    {"background", PARAM_BOOLEAN},
    {"cwd", PARAM_STRING},
    {"sandbox", PARAM_STRING, "draft holds edits for ctx_apply", .choices = sandbox_mode_names},
    {"network", PARAM_STRINGS, "hosts to ask the user for"},
    {0},
};

const struct tool execute_tool = {
    .name = "ctx_execute",
    .description = "Run a script in the sandboxed project; returns only what it prints. "
                   "JS/TS and Python (no await) have ctx_query's `tools` and `ctx`; "
                   "shell has `sluice call server.tool JSON`.",
    .params = params,
    .executes = true,
    .handle = handle,
};
