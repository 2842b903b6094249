#include "cli/command.h"

#include "base/text.h"
#include "mcp/protocol.h"
#include "platform/fd.h"
#include "policy/display.h"

#include <stdio.h>
#include <unistd.h>

static const int interrupting[] = {SIGINT, SIGTERM, SIGHUP};

static struct {
    uv_signal_t handles[G_N_ELEMENTS(interrupting)];
    loop_fn *fn;
    void *data;
} interrupt;

struct printing {
    bool is_done;
    bool failed;
};

static void on_signal(uv_signal_t *handle, int number)
{
    loop_fn *fn = interrupt.fn;
    void *data = interrupt.data;
    command_on_interrupt(NULL, NULL);
    fn(data);
}

static bool is_under_nohup(void)
{
    struct sigaction hangup;
    return sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN;
}

void command_on_interrupt(loop_fn *fn, void *data)
{
    interrupt.fn = fn;
    interrupt.data = data;
    for (size_t i = 0; i < G_N_ELEMENTS(interrupting); i++) {
        uv_signal_t *handle = &interrupt.handles[i];
        if (!handle->loop)
            uv_signal_init(uv_default_loop(), handle);
        uv_unref((uv_handle_t *)handle);
        if (fn && !(interrupting[i] == SIGHUP && is_under_nohup()))
            uv_signal_start(handle, on_signal, interrupting[i]);
        else
            uv_signal_stop(handle);
    }
}

struct workspace *invocation_workspace(struct invocation *invocation, GError **error)
{
    if (invocation->workspace)
        return invocation->workspace;
    g_autoptr(Project) project = project_find(invocation->flags.project, NULL, error);
    if (project)
        invocation->workspace = workspace_new(project, &invocation->flags);
    return invocation->workspace;
}

static void on_reply(const struct reply *reply, void *user)
{
    struct printing *printing = user;
    const GString *text = reply->text;
    fputs(text->str, stdout);
    if (text->len > 0 && text->str[text->len - 1] != '\n')
        putchar('\n');
    if (reply->images && reply->images->len)
        fprintf(stderr, "sluice: %u image(s) cannot be shown here\n", reply->images->len);
    fflush(stdout);
    *printing = (struct printing){true, reply->failed};
}

static void on_progress(const char *line, void *user)
{
    fprintf(stderr, "sluice: %s\n", line);
}

int invocation_call(struct invocation *invocation, const struct tool *tool, yyjson_doc *arguments,
                    GError **error)
{
    g_autoptr(yyjson_doc) owned = arguments;
    struct workspace *workspace = invocation_workspace(invocation, error);
    if (!workspace)
        return 1;

    struct cancel cancel = {0};
    struct printing printing = {0};
    command_on_interrupt((loop_fn *)cancel_fire, &cancel);
    request_start(workspace, tool, yyjson_doc_get_root(owned),
                  (struct origin){NULL, &cancel, on_reply, &printing, on_progress});
    loop_run_until(&printing.is_done);
    command_on_interrupt(NULL, NULL);
    return printing.failed || !printing.is_done;
}

GString *invocation_text(const struct invocation *invocation, int index, GError **error)
{
    const char *given = index < invocation->arg_count ? invocation->args[index] : "-";
    g_autoptr(GString) text =
        g_str_equal(given, "-")
            ? fd_read_all(STDIN_FILENO, MCP_MAX_MESSAGE_BYTES, "standard input", error)
            : g_string_new(given);
    const char *end;
    if (text && !g_utf8_validate(text->str, -1, &end)) {
        fail(error, ERROR_BAD_ARGUMENTS, "the text is not UTF-8, at byte %td", end - text->str);
        return NULL;
    }
    return g_steal_pointer(&text);
}

void command_print_json(yyjson_val *value)
{
    g_autofree char *json = json_write(value);
    g_autofree char *safe = display_text(json);
    puts(safe);
}

void command_print_error(const GError *error)
{
    g_autofree char *description = error_describe(error);
    g_autoptr(GString) safe = g_string_new(NULL);
    text_append_safe(safe, description, strlen(description));
    fprintf(stderr, "sluice: %s\n", safe->str);
}
