#include "hosts/hook/hook.h"

#include "base/files.h"
#include "base/text.h"
#include "config/project_secrets.h"
#include "platform/sibling_process.h"

enum {
    LOCK_WAIT_MS = 300
};

const struct config *hook_config(struct hook *hook)
{
    if (!hook->config)
        hook->config = config_load(hook->flags, hook->project, NULL);
    return hook->config;
}

/* No host says whether its agent has our tools, so we look for our server. */
bool hook_may_steer(struct hook *hook)
{
    const struct config *config = hook->event->is_subagent ? NULL : hook_config(hook);
    return config && config->hooks.steering != STEERING_OFF &&
           sibling_process_exists("serve", hook->event->host->is_editor);
}

/* The server follows an agent into a worktree if the host tells it, which we cannot see. An id from
 * the wrong store would name some other output. */
static bool is_store_in_doubt(const struct hook *hook)
{
    const struct project *project = hook->project;
    if (project->pinned || g_str_equal(hook->event->folder, project->folder))
        return false;
    g_autoptr(Project) here = project_at(hook->event->folder, NULL);
    return here && !g_str_equal(here->root, project->root) && project_belongs_to(here, project);
}

struct store_connection *hook_connect(struct hook *hook)
{
    return is_store_in_doubt(hook) ? NULL : store_connect(hook->store, LOCK_WAIT_MS, NULL);
}

const char *hook_short_path(const struct hook *hook, const char *path)
{
    size_t length = strlen(hook->project->folder);
    return files_is_within(path, hook->project->folder) && path[length] == '/' ? path + length + 1
                                                                               : path;
}

static struct hook_answer no_opinion(const struct host *host)
{
    return (struct hook_answer){.out = g_strdup(host->dialect ? host->dialect->no_opinion : NULL)};
}

static struct hook_answer answer_with(const char *template, const char *text)
{
    if (template == dialect_by_status)
        return (struct hook_answer){.err = g_strdup(text), .status = 2};
    return (struct hook_answer){.out = template == dialect_by_stdout ? g_strdup(text)
                                                                     : json_format(template, text)};
}

/* Tells the model `message`, which may be NULL, and whatever has been waiting to be told. */
static struct hook_answer inform(struct hook *hook, const char *message)
{
    const struct event *event = hook->event;
    if (event->is_subagent || (!message && !event->point->inform))
        return no_opinion(event->host);

    g_autofree char *waiting = journal_take_message(hook->journal);
    g_autofree char *text = waiting && message && !g_str_equal(waiting, message)
                                ? g_strconcat(waiting, "\n", message, NULL)
                                : g_strdup(message ?: waiting);
    if (text && event->point->inform)
        return answer_with(event->point->inform, text);
    if (text)
        journal_leave_message(hook->journal, text);
    return no_opinion(event->host);
}

static struct hook_answer on_start(struct hook *hook)
{
    const struct config *config = hook_config(hook);
    if (config)
        journal_expire(hook->store, config->limits.keep_days);
    bool is_due = hook->event->point->moment == MOMENT_COMPACTION || hook->event->is_continuation;
    if (!is_due)
        return inform(hook, NULL);

    g_free(journal_take_message(hook->journal)); /* the state as it was at an earlier compaction */
    g_autofree char *state = compaction_recall(hook);
    return inform(hook, state);
}

static struct hook_answer on_prompt(struct hook *hook)
{
    if (hook->event->prompt && !hook->event->is_subagent)
        journal_add(hook->journal, JOURNAL_REQUEST, hook->event->prompt);
    return inform(hook, NULL);
}

/* To an edit or a command that would put a mask, copied from a reply, where its credential was. */
static char *mask_objection(struct hook *hook)
{
    const struct event *event = hook->event;
    if ((event->kind != CALL_EDIT && event->kind != CALL_SHELL) || !event->input ||
        !secrets_has_mask(event->input) || !hook_config(hook))
        return NULL;
    g_autoptr(GString) named = g_string_new(event->command);
    each_string(path, event->paths)
        text_append_line(named, "%s", path);
    g_autoptr(Secrets) secrets =
        project_secrets_load(hook->project, hook->config, named, NULL, event->cwd);
    g_autoptr(GError) error = NULL;
    return secrets_check_input(secrets, event->input, &error) ? NULL : g_strdup(error->message);
}

static struct hook_answer on_before(struct hook *hook)
{
    const struct event *event = hook->event;
    g_autofree char *forbidden = self_approval_objection(hook) ?: mask_objection(hook);
    if (forbidden)
        return answer_with(event->point->refuse, forbidden);

    g_autofree char *objection = steering_objection(hook);
    if (objection && hook->config->hooks.steering == STEERING_ENFORCE &&
        !event->host->dialect->is_refusal_final)
        return answer_with(event->point->refuse, objection);

    g_autofree char *reminder = objection ? NULL : steering_reminder(hook);
    return inform(hook, objection ?: reminder);
}

static const char *replacement_template(const struct event *event)
{
    const struct dialect *dialect = event->host->dialect;
    if (event->point->moment != MOMENT_AFTER ||
        !yyjson_obj_get(event->payload, dialect->output_key))
        return NULL;
    return event->kind == CALL_SHELL   ? dialect->replace_shell
           : event->kind == CALL_FETCH ? dialect->replace_fetch
           : event->kind == CALL_MCP   ? dialect->replace_mcp
                                       : NULL;
}

static struct hook_answer on_after(struct hook *hook)
{
    g_auto(CallOutput) output = event_output(hook->event);
    compaction_note_call(hook, &output);
    const char *template = replacement_template(hook->event);
    g_autofree char *preview = template ? long_output_store(hook, &output) : NULL;
    return preview ? answer_with(template, preview) : inform(hook, NULL);
}

struct hook_answer hook_answer(const struct host *host, const char *event_name,
                               const GString *payload, const struct config_flags *flags)
{
    static struct hook_answer (*const handlers[])(struct hook *) = {
        [MOMENT_START] = on_start, [MOMENT_PROMPT] = on_prompt, [MOMENT_BEFORE] = on_before,
        [MOMENT_AFTER] = on_after, [MOMENT_FAILED] = on_after,  [MOMENT_COMPACTION] = on_start,
    };
    g_autoptr(Event) event = event_read(host, event_name, payload);
    if (!event)
        return no_opinion(host);

    /* The guard must hold even if the agent's folder has been deleted. */
    g_autoptr(Project) project =
        project_find(flags->project, event->folder, NULL) ?: project_at("/", NULL);
    struct hook hook = {event, flags, project, store_new(project, NULL)};
    hook.journal = journal_new(hook.store, event->conversation);

    struct hook_answer answer = handlers[event->point->moment](&hook);
    journal_free(hook.journal);
    g_clear_pointer(&hook.config, config_unref);
    store_close(hook.store);
    return answer;
}
