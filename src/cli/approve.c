#include "audit/approval_row.h"
#include "base/text.h"
#include "cli/command.h"
#include "platform/terminal.h"

#include <stdio.h>

static struct {
    gboolean list, json;
} options;

static const GOptionEntry entries[] = {
    {"list", 0, 0, G_OPTION_ARG_NONE, &options.list, "Only show what waits"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &options.json, "The same, as JSON"},
    {0},
};

static void show(yyjson_val *request)
{
    command_print_line("Request %s, from %s in %s at %s", json_string(request, "id"),
                       json_string(request, "caller"), json_string(request, "project"),
                       json_string(request, "time"));
    printf("%s\n%s\n", json_string(request, "action"), json_string(request, "text"));
}

/* The action comes again, since a long subject may have pushed it off the screen. */
static char *prompt_for(yyjson_val *request)
{
    GString *prompt = g_string_new(NULL);
    g_string_printf(prompt, "\n%s?\n  %-7s Yes, this once\n  %-7s No\n",
                    json_string(request, "action"), "y", "n");
    json_each_item(choice, yyjson_obj_get(request, "choices"))
        g_string_append_printf(prompt, "  %-7s Yes, and remember. %s\n",
                               json_string(choice, "name"), json_string(choice, "title"));
    return g_string_free(g_string_append(prompt, "Answer (Enter leaves it waiting): "), FALSE);
}

static bool decide(yyjson_val *request, GError **error)
{
    g_autofree char *prompt = prompt_for(request);
    g_autofree char *answer = terminal_ask(prompt);
    const char *chosen = NULL;
    json_each_item(choice, yyjson_obj_get(request, "choices"))
        if (g_str_equal(json_string(choice, "name"), answer))
            chosen = answer;

    bool is_yes = chosen || terminal_is_yes(answer);
    if (!is_yes && !g_str_equal(answer, "n") && !g_str_equal(answer, "no")) {
        puts("Left waiting.");
        return true;
    }
    if (!approval_row_decide(json_string(request, "id"), is_yes, chosen, "terminal", error))
        return false;
    puts(is_yes ? "Approved. Have the agent repeat the call." : "Declined.");
    return true;
}

static int run(struct invocation *invocation, GError **error)
{
    bool asks = !options.list && !options.json;
    if (asks && !terminal_is_present())
        return !fail(error, ERROR_DENIED,
                     "approving takes a person at a terminal; --list shows what waits");
    g_autoptr(yyjson_doc) waiting = approval_row_list(error);
    if (!waiting)
        return 1;
    if (options.json) {
        command_print_json(json_write(yyjson_doc_get_root(waiting)));
        return 0;
    }

    const char *id = invocation->args[0];
    int count = 0;
    json_each_item(request, yyjson_doc_get_root(waiting)) {
        if (id && g_ascii_strcasecmp(id, json_string(request, "id")) != 0)
            continue;
        if (count++)
            putchar('\n');
        show(request);
        if (asks && !decide(request, error))
            return 1;
    }
    if (count == 0 && id)
        return !fail(error, ERROR_NOT_FOUND,
                     "no request %s waits: it has expired, or has been answered", id);
    if (count == 0)
        puts("Nothing waits for approval.");
    return 0;
}

const struct command approve_command = {
    .name = "approve",
    .arguments = "[ID]",
    .summary = "Answer the requests that wait for a person",
    .details = "An approval lets the same call through once, when the agent repeats it.\n",
    .options = entries,
    .max_args = 1,
    .is_users_own = true,
    .run = run,
};
