#include "hosts/hook/hook.h"

#include "base/embedded.h"
#include "cli/command.h"
#include "hosts/extension.h"
#include "platform/this_process.h"

#include <stdio.h>

enum {
    MAX_PAYLOAD_BYTES = 128 << 20,
    DEADLINE_SECONDS = 8, /* hosts are told to wait 10 */
};

static struct {
    gboolean extension, rule;
} options;

static const GOptionEntry entries[] = {
    {"extension", 0, 0, G_OPTION_ARG_NONE, &options.extension,
     "Do nothing if `install` has set this hook up too"},
    {"rule", 0, 0, G_OPTION_ARG_NONE, &options.rule,
     "Answer with the rule, for a plugin that has no other way to give it"},
    {0},
};

static struct hook_answer answer_for(const struct host *host, const struct invocation *invocation,
                                     const GString *payload)
{
    const char *event = invocation->args[1];
    if (options.extension && extension_hook_is_spare(host, event))
        return (struct hook_answer){0};
    if (options.rule)
        return (struct hook_answer){.out = g_strdup(embedded_text("src/hosts/rule.md"))};
    return hook_answer(host, event, payload, &invocation->flags);
}

/* Hosts take any status but 0 for a refusal or a fault, so this sets no error. */
static int run(struct invocation *invocation, GError **error)
{
    g_autoptr(GError) fault = NULL;
    const struct host *host = host_named(invocation->args[0], &fault);
    if (!host) {
        fprintf(stderr, "sluice: %s\n", fault->message);
        return 0;
    }
    /* An input that never ends or a stuck disk must not hold up the agent. */
    const char *no_opinion = host->dialect ? host->dialect->no_opinion : NULL;
    this_process_set_deadline(DEADLINE_SECONDS, no_opinion ?: "");

    g_autoptr(GString) payload =
        this_process_read_input(MAX_PAYLOAD_BYTES, NULL) ?: g_string_new(NULL);
    struct hook_answer answer = answer_for(host, invocation, payload);
    this_process_set_deadline(0, NULL);
    fputs(answer.out ?: "", stdout);
    fputs(answer.err ?: "", stderr);
    g_free(answer.out);
    g_free(answer.err);
    return answer.status;
}

const struct command hook_command = {
    .name = "hook",
    .arguments = "HOST [EVENT]",
    .summary = "Answer an agent host's hook (`install` sets this up)",
    .details = "Reads the host's event from standard input.\n",
    .options = entries,
    .min_args = 1,
    .max_args = -1,
    .works_in_scripts = true,
    .run = run,
};
