#include "tools/script.h"

#include "sandbox/sandbox.h"

struct foreground {
    struct request *request;
    struct run *run;
    struct cancel_hook hook;
    struct outcome outcome;
};

struct script script_of(struct request *request)
{
    yyjson_val *code = request_argument(request, "code");
    bool background = request_flag(request, "background");
    gint64 timeout_ms = request_integer(request, "timeoutMs", 0);
    if (!background && timeout_ms > RUN_MAX_TIMEOUT_MS)
        request_note(request, "timeoutMs was cut to its limit, %d", RUN_MAX_TIMEOUT_MS);
    if (!background && (timeout_ms == 0 || timeout_ms > RUN_MAX_TIMEOUT_MS))
        timeout_ms = RUN_MAX_TIMEOUT_MS;

    return (struct script){
        .code = yyjson_get_str(code),
        .code_length = yyjson_get_len(code),
        .timeout_ms = timeout_ms,
        .background = background,
        .mode = request->config->sandbox.mode,
    };
}

struct waiting {
    struct request *request;
    void (*then)(struct request *request);
    struct sandbox *sandbox;
    struct sandbox_waiter waiter;
    struct cancel_hook hook;
};

static void on_wait_over(void *data)
{
    g_autofree struct waiting *waiting = data;
    cancel_unhook(&waiting->hook);
    g_autoptr(GError) error = NULL;
    if (cancel_check(waiting->request->origin.cancel, &error))
        waiting->then(waiting->request);
    else
        request_fail(waiting->request, error);
}

static void on_wait_cancelled(void *data)
{
    struct waiting *waiting = data;
    sandbox_stop_waiting(waiting->sandbox, &waiting->waiter);
    loop_defer(on_wait_over, waiting);
}

void script_await_runner(struct request *request, bool is_isolate, enum sandbox_mode mode,
                         void (*then)(struct request *request))
{
    struct workspace *workspace = request->workspace;
    struct waiting *waiting = g_new(struct waiting, 1);
    *waiting = (struct waiting){request,
                                then,
                                is_isolate ? workspace->isolates : workspace->sandbox,
                                {is_isolate, mode, on_wait_over, waiting}};
    if (cancel_check(request->origin.cancel, NULL) &&
        sandbox_prepare(waiting->sandbox, &waiting->waiter))
        cancel_hook(request->origin.cancel, &waiting->hook, on_wait_cancelled, waiting);
    else
        on_wait_over(waiting);
}

static void on_cancel(void *data)
{
    struct foreground *foreground = data;
    run_stop(foreground->run, "CANCELLED: stopped by the caller");
}

static void on_done(const struct run_result *result, void *user)
{
    g_autofree struct foreground *foreground = user;
    cancel_unhook(&foreground->hook);
    foreground->outcome.ending = result->ending;
    foreground->outcome.failed = result->failed;
    foreground->outcome.duration_ms = result->duration_ms;
    foreground->outcome.images = result->images;
    request_note(foreground->request, "%s", result->notes->str);
    request_reply_outcome(foreground->request, &foreground->outcome);
}

void script_run(struct request *request, const struct script *script)
{
    static const struct run_events events = {.on_done = on_done};
    struct workspace *workspace = request->workspace;
    g_autofree struct foreground *foreground = g_new0(struct foreground, 1);
    foreground->request = request;
    foreground->outcome = (struct outcome){
        .id = store_new_id(workspace->store, NULL), /* a failure is reported with the outcome */
        .output = spool_new(workspace->store, 0),
        .language = script->language,
        .script = script->code,
    };

    g_autoptr(GError) error = NULL;
    if (cancel_check(request->origin.cancel, &error))
        foreground->run = run_start(workspace, script, foreground->outcome.id,
                                    foreground->outcome.output, &events, foreground, &error);
    if (!foreground->run) {
        spool_free(foreground->outcome.output);
        request_fail(request, error);
        return;
    }
    cancel_hook(request->origin.cancel, &foreground->hook, on_cancel, foreground);
    foreground = NULL; /* on_done() has it now */
}
