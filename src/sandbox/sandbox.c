#include "sandbox/sandbox_internal.h"

#include "base/files.h"
#include "platform/path.h"

struct sandbox *sandbox_new(const struct project *project, const char *state_folder)
{
    struct sandbox *sandbox = g_new(struct sandbox, 1);
    *sandbox = (struct sandbox){project_copy(project), g_strdup(state_folder)};
    return sandbox;
}

bool sandbox_clear_caches(const char *state_folder, GError **error)
{
    g_autofree char *folder = g_build_filename(state_folder, CACHES_NAME, NULL);
    return files_remove_tree(folder) || fail_errno(error, ERROR_FAILED, "cannot remove %s", folder);
}

static void free_backend(void *data)
{
    struct sandbox *sandbox = data;
    backend_free(sandbox->backend);
}

static void on_closed(void *data)
{
    struct sandbox *sandbox = data;
    while (sandbox->processes.head)
        process_free(sandbox->processes.head->data);
    project_free(sandbox->project);
    g_free(sandbox->state_folder);
    g_free(sandbox->draft_folder);
    g_free(sandbox);
}

void sandbox_free(struct sandbox *sandbox)
{
    sandbox->is_closing = true;
    timer_stop(&sandbox->waking);
    if (!sandbox->backend) {
        on_closed(sandbox);
        return;
    }
    for (GList *at = sandbox->processes.head; at; at = at->next)
        process_abandon(at->data);
    backend_stop(sandbox->backend);
    loop_work_in(&sandbox->lane, free_backend, on_closed, sandbox);
}

static bool must_wait(struct sandbox *sandbox, struct sandbox_waiter *waiter)
{
    return sandbox_shared_folder(sandbox, NULL) &&
           !backend_prepare(sandbox->backend, waiter->is_isolate, waiter->mode, &waiter->runner);
}

static void wake_waiters(void *data)
{
    struct sandbox *sandbox = data;
    for (guint left = sandbox->waiters.length; left > 0 && sandbox->waiters.head; left--) {
        struct sandbox_waiter *waiter = g_queue_pop_head(&sandbox->waiters);
        if (must_wait(sandbox, waiter))
            g_queue_push_tail(&sandbox->waiters, waiter);
        else
            waiter->fn(waiter->data);
    }
}

bool sandbox_prepare(struct sandbox *sandbox, struct sandbox_waiter *waiter)
{
    waiter->runner = 0;
    bool waits = sandbox->waking.handle || must_wait(sandbox, waiter); /* so none overtakes */
    if (waits)
        g_queue_push_tail(&sandbox->waiters, waiter);
    return waits;
}

void sandbox_stop_waiting(struct sandbox *sandbox, struct sandbox_waiter *waiter)
{
    g_queue_remove(&sandbox->waiters, waiter);
}

static void on_backend_change(void *data)
{
    struct sandbox *sandbox = data;
    timer_start(&sandbox->waking, 0, wake_waiters, sandbox);
}

/* A plan follows no symlink, and the way to the user's data may hold one. */
static void resolve_state_folder(struct sandbox *sandbox)
{
    files_make_folder(sandbox->state_folder, NULL);
    char *real = path_real(sandbox->state_folder);
    if (real) {
        g_free(sandbox->state_folder);
        sandbox->state_folder = real;
    }
}

const char *sandbox_shared_folder(struct sandbox *sandbox, GError **error)
{
    if (!sandbox->backend) {
        resolve_state_folder(sandbox);
        sandbox->backend = backend_new(sandbox->state_folder, on_backend_change, sandbox, error);
    }
    return sandbox->backend ? backend_shared_folder(sandbox->backend) : NULL;
}

bool sandbox_has_jail(struct sandbox *sandbox, GError **error)
{
    return sandbox_shared_folder(sandbox, error) && backend_has_jail(sandbox->backend, error);
}

bool sandbox_lacks_sockets(struct sandbox *sandbox, enum sandbox_mode mode)
{
    return mode != SANDBOX_HOST && !sandbox_has_jail(sandbox, NULL);
}

enum confinement sandbox_describe(struct sandbox *sandbox, char **summary, char **remedy)
{
    g_autoptr(GError) error = NULL;
    if (sandbox_shared_folder(sandbox, &error))
        return backend_describe(sandbox->backend, summary, remedy);
    *summary = g_strconcat("none: ", error->message, NULL);
    return CONFINEMENT_NONE;
}
