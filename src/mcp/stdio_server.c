#include "mcp/stdio_server.h"

#include "base/fd.h"
#include "mcp/channel.h"
#include "mcp/protocol.h"

#include <fcntl.h>
#include <unistd.h>

struct stdio_server {
    struct channel *channel;
    struct mcp_session *session;
    bool *client_left;
    int fds[2], flags[2]; /* a terminal is shared with the shell, and must be left blocking */
};

static void send_message(char *message, bool is_last, int code, void *user)
{
    struct stdio_server *server = user;
    if (message)
        channel_send(server->channel, message);
}

static void on_line(const char *line, size_t length, void *user)
{
    struct stdio_server *server = user;
    mcp_session_receive(server->session, line, length, (struct mcp_outlet){send_message, server});
}

static void on_oversize(const char *id, void *user)
{
    g_autofree char *reason =
        g_strdup_printf("TOO_LARGE: a message may have at most %d MiB; put the data in a file",
                        MCP_MAX_MESSAGE_BYTES >> 20);
    send_message(mcp_error_message(id, RPC_INVALID_REQUEST, reason), true, 0, user);
}

static void on_end(void *user)
{
    struct stdio_server *server = user;
    *server->client_left = true;
}

struct stdio_server *stdio_server_new(const struct mcp_handlers *handlers, void *app,
                                      bool *client_left)
{
    static const struct channel_events events = {on_line, on_oversize, on_end};
    struct stdio_server *server = g_new0(struct stdio_server, 1);
    server->session = mcp_session_new(handlers, app);
    server->client_left = client_left;

    auto_fd int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++) {
        server->flags[fd] = fcntl(fd, F_GETFL);
        server->fds[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 3);
        dup2(nothing, fd);
    }
    server->channel =
        channel_new(server->fds[0], server->fds[1], MCP_MAX_MESSAGE_BYTES, &events, server);
    channel_throttle_requests(server->channel);
    return server;
}

void stdio_server_tools_changed(struct stdio_server *server)
{
    send_message(mcp_session_tools_changed(server->session), true, 0, server);
}

void stdio_server_free(struct stdio_server *server)
{
    mcp_session_close(server->session);
    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
        fcntl(server->fds[fd], F_SETFL, server->flags[fd]);
    channel_free(server->channel);
    g_free(server);
}
