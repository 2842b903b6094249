#include "cli/command.h"
#include "mcp/stdio_server.h"
#include "tools/gateway.h"
#include "tools/service.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    STOP_SECONDS = 15,
    GATEWAY_FILES = 65536
};

static struct {
    char *sandbox, *address;
    gint64 reply_bytes;
} options;

static const GOptionEntry entries[] = {
    {"sandbox", 0, 0, G_OPTION_ARG_STRING, &options.sandbox,
     "Where scripts run: jail (the default), draft or host", "MODE"},
    {"reply-bytes", 0, 0, G_OPTION_ARG_INT64, &options.reply_bytes,
     "The most output that comes back whole", "N"},
    {"http", 0, 0, G_OPTION_ARG_STRING, &options.address,
     "Be a gateway on PORT (of loopback) or HOST:PORT", "ADDR"},
    {0},
};

static void on_tools_changed(void *server)
{
    stdio_server_tools_changed(*(struct stdio_server **)server);
}

static void run_until_stopped(bool *must_stop)
{
    command_on_interrupt(loop_set_flag, must_stop);
    loop_run_until(must_stop);
    command_on_interrupt(NULL, NULL);
}

static int serve_stdio(const struct config_flags *flags)
{
    bool must_stop = false;
    struct stdio_server *server;
    struct service *service = service_new(flags, on_tools_changed, &server);
    server = stdio_server_new(&service_handlers, service, &must_stop);
    run_until_stopped(&must_stop);

    alarm(STOP_SECONDS);
    stdio_server_free(server);
    service_free(service);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return 0;
}

/* Each caller keeps a connection and a database open. */
static void allow_many_files(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, GATEWAY_FILES));
    setrlimit(RLIMIT_NOFILE, &limit);
}

static int serve_http(struct invocation *invocation, GError **error)
{
    allow_many_files();
    struct workspace *home = invocation_workspace(invocation, error);
    struct gateway *gateway = home ? gateway_new(home, options.address, error) : NULL;
    if (!gateway)
        return 1;
    bool must_stop = false;
    command_on_interrupt(loop_set_flag, &must_stop); /* before anyone knows that we are up */
    g_printerr("sluice: serving %s/mcp\n", gateway_origin(gateway));
    run_until_stopped(&must_stop);

    gateway_drain(gateway);
    gateway_free(gateway);
    return 0;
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
    return options.address ? serve_http(invocation, error) : serve_stdio(flags);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Be an MCP server, on standard input and output or over HTTP",
    .options = entries,
    .run = run,
};
