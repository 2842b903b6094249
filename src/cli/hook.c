#include "hosts/hook/hook.h"

#include "cli/command.h"
#include "platform/this_process.h"

#include <stdio.h>

enum {
    MAX_PAYLOAD_BYTES = 128 << 20,
    DEADLINE_SECONDS = 8, /* hosts are told to wait 10 */
};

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
    struct hook_answer answer = hook_answer(host, invocation->args[1], payload, &invocation->flags);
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
    .min_args = 1,
    .max_args = -1,
    .works_in_scripts = true,
    .run = run,
};
