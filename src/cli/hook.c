#include "hosts/hook/hook.h"

#include "cli/command.h"
#include "platform/fd.h"

#include <stdio.h>
#include <unistd.h>

enum {
    MAX_PAYLOAD_BYTES = 128 << 20,
    DEADLINE_SECONDS = 8, /* hosts are told to wait 10 */
};

static const char *no_opinion = "";

/* An input that never ends or a stuck disk must not hold up the agent. */
static void on_deadline(int number)
{
    _exit(write(STDOUT_FILENO, no_opinion, strlen(no_opinion)) < 0);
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
    if (host->dialect && host->dialect->no_opinion)
        no_opinion = host->dialect->no_opinion;
    signal(SIGALRM, on_deadline);
    alarm(DEADLINE_SECONDS);

    g_autoptr(GString) payload =
        fd_read_all(STDIN_FILENO, MAX_PAYLOAD_BYTES, "the event", NULL) ?: g_string_new(NULL);
    struct hook_answer answer = hook_answer(host, invocation->args[1], payload, &invocation->flags);
    alarm(0);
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
