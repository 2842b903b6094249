#include "cli/command.h"
#include "mcp/server/stdio_server.h"
#include "server/gateway.h"
#include "server/tool_server.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    STOP_SECONDS = 15,
    SIGNALLED_FLUSH_MS = 5000,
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

/* A slow reader is waited for, as by any program in a pipeline, unless a signal has come. */
struct stopping {
    bool is_due, is_time_up;
    struct timer patience;
};

static void on_interrupt(void *data)
{
    struct stopping *stopping = data;
    stopping->is_due = true;
    timer_start(&stopping->patience, SIGNALLED_FLUSH_MS, loop_set_flag, &stopping->is_time_up);
}

static int serve_stdio(const struct config_flags *flags, GError **error)
{
    struct stopping stopping = {0};
    struct stdio_server *server;
    struct tool_server *service = tool_server_new(flags, on_tools_changed, &server);
    server = stdio_server_new(&service_handlers, service, &stopping.is_due);
    command_on_interrupt(on_interrupt, &stopping);
    loop_run_until(&stopping.is_due);

    alarm(STOP_SECONDS);
    stdio_server_stop(server);
    tool_server_free(service);
    alarm(0);
    while (stdio_server_is_sending(server) && !stopping.is_time_up)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    bool is_flushed = stdio_server_check_sent(server, error);
    command_on_interrupt(NULL, NULL);
    timer_stop(&stopping.patience);

    alarm(STOP_SECONDS);
    stdio_server_free(server);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return !is_flushed;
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
    loop_run_until(&must_stop);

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
    return options.address ? serve_http(invocation, error) : serve_stdio(flags, error);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Be an MCP server, on standard input and output or over HTTP",
    .options = entries,
    .works_in_scripts = true,
    .run = run,
};
