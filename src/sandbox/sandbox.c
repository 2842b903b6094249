#include "sandbox/sandbox_internal.h"

#include "base/files.h"
#include "base/text.h"
#include "platform/fd.h"
#include "sandbox/linux/system_paths.h"

#include <unistd.h>

enum {
    /* Forks and exits would compete for a core with the client that is reading our reply. */
    REFILL_DELAY_MS = 2
};

static void on_runner_settled(void *data);

struct sandbox *sandbox_new(const struct project *project, const char *state_folder)
{
    struct sandbox *sandbox = g_new(struct sandbox, 1);
    *sandbox = (struct sandbox){
        .project = project_copy(project),
        .state_folder = g_strdup(state_folder),
        .clients = {[RUNNER_HOST] = {&host_runner},
                    [RUNNER_JAIL] = {&jail_runner},
                    [RUNNER_LANDLOCK] = {&landlock_runner},
                    [RUNNER_ISOLATE] = {&isolate_runner}},
        .proxy = net_proxy_new(),
    };
    for (int i = 0; i < RUNNER_COUNT; i++) {
        sandbox->clients[i].on_settled = on_runner_settled;
        sandbox->clients[i].user = sandbox;
    }
    return sandbox;
}

bool sandbox_clear_caches(const char *state_folder, GError **error)
{
    g_autofree char *folder = g_build_filename(state_folder, CACHES_NAME, NULL);
    return files_remove_tree(folder) || fail_errno(error, ERROR_FAILED, "cannot remove %s", folder);
}

static void remove_folders(struct sandbox *sandbox)
{
    for (int i = 0; i < FOLDER_COUNT; i++) {
        if (sandbox->folders[i])
            files_remove_tree(sandbox->folders[i]);
        g_clear_pointer(&sandbox->folders[i], g_free);
    }
}

static void await_runners(void *data)
{
    struct sandbox *sandbox = data;
    for (int i = 0; i < RUNNER_COUNT; i++)
        if (sandbox->closing_runners[i])
            child_wait(sandbox->closing_runners[i]);
    remove_folders(sandbox);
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
    timer_stop(&sandbox->refill);
    timer_stop(&sandbox->waking);
    net_proxy_free(sandbox->proxy);
    for (GList *at = sandbox->processes.head; at; at = at->next)
        process_abandon(at->data);
    for (int i = 0; i < RUNNER_COUNT; i++)
        sandbox->closing_runners[i] = runner_client_stop(&sandbox->clients[i]);

    if (sandbox->folders[FOLDER_SHARED])
        loop_work_in(&sandbox->lane, await_runners, on_closed, sandbox);
    else
        on_closed(sandbox);
}

static char *make_private_folder(const char *parent, GError **error)
{
    g_autofree char *real = realpath(access(parent, W_OK) == 0 ? parent : g_get_tmp_dir(), NULL);
    g_autofree char *folder = g_build_filename(real ?: parent, "sluice-XXXXXX", NULL);
    if (mkdtemp(folder))
        return g_steal_pointer(&folder);
    fail_errno(error, ERROR_FAILED, "cannot make a folder in %s", real ?: parent);
    return NULL;
}

/* The jail follows no symlink, and the way to the user's data may hold one. */
static void resolve_state_folder(struct sandbox *sandbox)
{
    files_make_folder(sandbox->state_folder, NULL);
    char *real = realpath(sandbox->state_folder, NULL);
    if (real) {
        g_free(sandbox->state_folder);
        sandbox->state_folder = real;
    }
}

/* Scratch space is not in /dev/shm, which containers keep small and forbid programs to run from. */
static bool make_folders(struct sandbox *sandbox, GError **error)
{
    char **folders = sandbox->folders;
    if (!(folders[FOLDER_SHARED] = make_private_folder("/dev/shm", error)) ||
        !(folders[FOLDER_SCRATCH] = make_private_folder("/var/tmp", error)))
        return false;
    resolve_state_folder(sandbox);
    g_autofree char *token = text_random_token();
    folders[FOLDER_WORK] = g_strdup_printf("%s/work-%s", sandbox->state_folder, token);

    g_autofree char *temporary = g_build_filename(folders[FOLDER_SCRATCH], "tmp", NULL);
    g_autofree char *home = g_build_filename(folders[FOLDER_SCRATCH], "home", NULL);
    return files_make_folder(temporary, error) && files_make_folder(home, error) &&
           system_paths_install(folders[FOLDER_SHARED], error);
}

const char *sandbox_shared_folder(struct sandbox *sandbox, GError **error)
{
    if (!sandbox->folders[FOLDER_SHARED] && !make_folders(sandbox, error))
        remove_folders(sandbox);
    return sandbox->folders[FOLDER_SHARED];
}

/* Why this system has no jail, once that is known. Only its refusal lasts; a lack of descriptors,
 * say, may pass. */
static const GError *jail_refusal(const struct sandbox *sandbox)
{
    const GError *fault = sandbox->clients[RUNNER_JAIL].fault;
    return error_is(fault, ERROR_NO_SANDBOX) ? fault : NULL;
}

/* Whether the runner that it needs is still starting. Each is tried once for a waiter. */
static bool must_wait(struct sandbox *sandbox, struct sandbox_waiter *waiter)
{
    int runner = waiter->is_isolate             ? RUNNER_ISOLATE
                 : waiter->mode == SANDBOX_HOST ? RUNNER_HOST
                 : jail_refusal(sandbox)        ? RUNNER_LANDLOCK
                                                : RUNNER_JAIL;
    if (runner != waiter->runner && sandbox_shared_folder(sandbox, NULL))
        runner_client_start(&sandbox->clients[runner], sandbox->folders);
    waiter->runner = runner;
    return runner_client_is_starting(&sandbox->clients[runner]);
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

static void on_runner_settled(void *data)
{
    struct sandbox *sandbox = data;
    timer_start(&sandbox->waking, 0, wake_waiters, sandbox);
}

bool sandbox_prepare(struct sandbox *sandbox, struct sandbox_waiter *waiter)
{
    waiter->runner = RUNNER_COUNT;
    bool waits = sandbox->waking.handle || must_wait(sandbox, waiter); /* so none overtakes */
    if (waits)
        g_queue_push_tail(&sandbox->waiters, waiter);
    return waits;
}

void sandbox_stop_waiting(struct sandbox *sandbox, struct sandbox_waiter *waiter)
{
    g_queue_remove(&sandbox->waiters, waiter);
}

/* A runner that has failed is tried again only by sandbox_prepare(). */
static struct runner_client *start_runner_client(struct sandbox *sandbox, int runner,
                                                 GError **error)
{
    struct runner_client *client = &sandbox->clients[runner];
    if (!sandbox_shared_folder(sandbox, error))
        return NULL;
    if (!client->fault)
        runner_client_start(client, sandbox->folders);
    return runner_client_check(client, error) ? client : NULL;
}

bool sandbox_has_jail(struct sandbox *sandbox, GError **error)
{
    struct runner_client *jail = start_runner_client(sandbox, RUNNER_JAIL, error);
    if (!jail || (child_pid(jail->runner) == sandbox->net_proxy_runner_pid &&
                  net_proxy_is_attached(sandbox->proxy)))
        return jail;
    g_autoptr(GVariant) socket_source = order_pack(&(struct order){0});
    int control = runner_client_order(jail, socket_source);
    if (control < 0)
        return fail_errno(error, ERROR_FAILED, "cannot reach the runner");
    net_proxy_attach(sandbox->proxy, control);
    sandbox->net_proxy_runner_pid = child_pid(jail->runner);
    return true;
}

bool sandbox_has_landlock(struct sandbox *sandbox, GError **error)
{
    return start_runner_client(sandbox, RUNNER_LANDLOCK, error);
}

bool sandbox_lacks_sockets(struct sandbox *sandbox, enum sandbox_mode mode)
{
    return mode != SANDBOX_HOST && !sandbox_has_jail(sandbox, NULL);
}

static bool check_fallback(struct sandbox *sandbox, const struct launch *launch, GError **error)
{
    const char *cause = jail_refusal(sandbox)->message;
    const char *need = launch->mode == SANDBOX_DRAFT          ? "a draft"
                       : launch->network                      ? "the network allowlist"
                       : launch->config->sandbox.require_jail ? "sandbox.requireJail"
                                                              : NULL;
    if (need)
        return fail(error, ERROR_NO_SANDBOX,
                    "%s needs the full jail, which this system denies (%s); nothing was run. "
                    "`sluice doctor` gives the remedy",
                    need, cause);
    g_autoptr(GError) fault = NULL;
    return sandbox_has_landlock(sandbox, &fault) ||
           fail(error, ERROR_NO_SANDBOX,
                "scripts cannot be confined here (%s; %s), so nothing was run. `sluice doctor` "
                "gives the remedy; ctx_query still works",
                cause, fault->message);
}

struct runner_client *sandbox_choose(struct sandbox *sandbox, const struct launch *launch,
                                     GString *notes, GError **error)
{
    if (launch->is_isolate || launch->mode == SANDBOX_HOST)
        return start_runner_client(sandbox, launch->is_isolate ? RUNNER_ISOLATE : RUNNER_HOST,
                                   error);

    g_autoptr(GError) fault = NULL;
    if (sandbox_has_jail(sandbox, &fault))
        return &sandbox->clients[RUNNER_JAIL];
    if (!jail_refusal(sandbox)) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return NULL;
    }
    if (!check_fallback(sandbox, launch, error))
        return NULL;
    if (!sandbox->has_warned)
        text_append_line(notes,
                         "weaker sandbox (Landlock): no sockets, no drafts, and .git and agent "
                         "configuration are writable; `sluice doctor` says why");
    sandbox->has_warned = true;
    return &sandbox->clients[RUNNER_LANDLOCK];
}

static void on_refill(void *data)
{
    struct sandbox *sandbox = data;
    for (int i = 0; i < RUNNER_COUNT; i++)
        runner_client_refill(&sandbox->clients[i], G_MAXUINT);
}

void sandbox_refill(struct sandbox *sandbox)
{
    if (!sandbox->refill.handle)
        timer_start(&sandbox->refill, REFILL_DELAY_MS, on_refill, sandbox);
}
