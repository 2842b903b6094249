#include "cli/command.h"
#include "mcp/stdio_server.h"
#include "tools/service.h"

#include <unistd.h>

enum {
    STOP_SECONDS = 15
};

static struct {
    char *sandbox;
    gint64 reply_bytes;
} options;

static const GOptionEntry entries[] = {
    {"sandbox", 0, 0, G_OPTION_ARG_STRING, &options.sandbox,
     "Where scripts run: jail (the default), draft or host", "MODE"},
    {"reply-bytes", 0, 0, G_OPTION_ARG_INT64, &options.reply_bytes,
     "The most output that comes back whole", "N"},
    {0},
};

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static void on_tools_changed(void *server)
{
    stdio_server_tools_changed(*(struct stdio_server **)server);
}

static void serve_stdio(const struct config_flags *flags)
{
    bool must_stop = false;
    struct stdio_server *server;
    struct service *service = service_new(flags, on_tools_changed, &server);
    server = stdio_server_new(&service_handlers, service, &must_stop);
    command_on_interrupt(set_flag, &must_stop);
    loop_run_until(&must_stop);
    command_on_interrupt(NULL, NULL);

    alarm(STOP_SECONDS);
    stdio_server_free(server);
    service_free(service);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static int run(struct invocation *invocation, GError **error)
{
    struct config_flags *flags = &invocation->flags;
    flags->sandbox = options.sandbox;
    flags->reply_bytes = options.reply_bytes;

    /* A mistake in a file can be mended while we run, so each call reports it. One here cannot. */
    g_autoptr(Project) project = flags->project ? project_at(flags->project, error) : NULL;
    if ((flags->project && !project) || !config_check_flags(flags, error))
        return 1;
    serve_stdio(flags);
    return 0;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Be an MCP server, on standard input and output",
    .options = entries,
    .run = run,
};
