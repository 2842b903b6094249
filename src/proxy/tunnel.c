#include "proxy/tunnel.h"

#include "base/loop.h"
#include "platform/fd.h"
#include "proxy/dial.h"
#include "proxy/http_proxy.h"

#include <errno.h>
#include <netinet/tcp.h>

enum {
    MAX_TUNNELS = 256,
    BUFFER_BYTES = 64 << 10,
};

struct tunnel_side {
    int fd;
    struct watch watch;
    GString *unsent; /* to this side */
    bool has_ended;  /* it will send no more */
};

struct tunnel {
    struct tunnels *tunnels;
    struct tunnel_side client, server;
    struct host_rule to;
    bool speaks_http; /* so it can be told why it is refused */
    bool awaits_ok;
    struct dial *dial;
};

static void side_close(struct tunnel_side *side)
{
    watch_stop(&side->watch);
    fd_close(&side->fd);
    g_string_free(side->unsent, TRUE);
}

static void tunnel_close(struct tunnel *tunnel)
{
    g_queue_remove(&tunnel->tunnels->open, tunnel);
    g_clear_pointer(&tunnel->dial, dial_abandon);
    side_close(&tunnel->client);
    side_close(&tunnel->server);
    g_free(tunnel);
}

void tunnels_close(struct tunnels *tunnels)
{
    while (tunnels->open.head)
        tunnel_close(tunnels->open.head->data);
}

/* These two are false if the connection is broken. */
static bool receive(struct tunnel_side *from, GString *bytes)
{
    size_t used = bytes->len;
    g_string_set_size(bytes, BUFFER_BYTES);
    ssize_t count = recv(from->fd, bytes->str + used, BUFFER_BYTES - used, MSG_DONTWAIT);
    g_string_truncate(bytes, used + MAX(count, 0));
    from->has_ended = count == 0;
    return count >= 0 || errno == EAGAIN;
}

static bool pass_on(struct tunnel_side *from, struct tunnel_side *to)
{
    if (to->unsent->len == 0 && !from->has_ended) {
        if (!receive(from, to->unsent))
            return false;
        if (from->has_ended)
            shutdown(to->fd, SHUT_WR);
    }
    if (to->unsent->len == 0)
        return true;
    ssize_t count = send(to->fd, to->unsent->str, to->unsent->len, MSG_DONTWAIT | MSG_NOSIGNAL);
    g_string_erase(to->unsent, 0, MAX(count, 0));
    return count >= 0 || errno == EAGAIN;
}

static int events_of(const struct tunnel_side *side, const struct tunnel_side *other)
{
    return (side->unsent->len ? UV_WRITABLE : 0) |
           (side->has_ended || other->unsent->len ? 0 : UV_READABLE);
}

static void on_traffic(void *data)
{
    struct tunnel *tunnel = data;
    struct tunnel_side *client = &tunnel->client, *server = &tunnel->server;
    if (!pass_on(server, client) || !pass_on(client, server) ||
        (client->has_ended && server->has_ended)) {
        tunnel_close(tunnel);
        return;
    }
    watch_start(&client->watch, client->fd, events_of(client, server), on_traffic, tunnel);
    watch_start(&server->watch, server->fd, events_of(server, client), on_traffic, tunnel);
}

static void start_traffic(struct tunnel *tunnel, int server)
{
    tunnel->server.fd = server;
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(tunnel->client.fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    on_traffic(tunnel);
}

static void turn_away(struct tunnel *tunnel, const char *status, const char *reason)
{
    g_autofree char *answer =
        g_strdup_printf("HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s\n",
                        status, strlen(reason) + 1, reason);
    if (tunnel->speaks_http)
        send(tunnel->client.fd, answer, strlen(answer), MSG_DONTWAIT | MSG_NOSIGNAL);
    tunnel_close(tunnel);
}

static void refuse(struct tunnel *tunnel, const char *address)
{
    tunnel->tunnels->on_refused(&tunnel->to, address, tunnel->tunnels->user);
    turn_away(tunnel, "403 Forbidden", "blocked by the sandbox");
}

static void on_dialled(int fd, const GError *error, void *user)
{
    struct tunnel *tunnel = user;
    tunnel->dial = NULL;
    if (error_is(error, ERROR_DENIED)) {
        refuse(tunnel, error->message);
    } else if (error) {
        tunnel->tunnels->on_unreachable(error, tunnel->tunnels->user);
        turn_away(tunnel, "502 Bad Gateway", error->message);
    } else {
        if (tunnel->awaits_ok)
            g_string_append(tunnel->client.unsent, "HTTP/1.1 200 OK\r\n\r\n");
        start_traffic(tunnel, fd);
    }
}

static void decide(struct tunnel *tunnel, const struct host_rule *to)
{
    tunnel->to = *to;
    if (host_rule_allows(tunnel->tunnels->allowed, to->host, to->port))
        tunnel->dial = dial_start(to, tunnel->tunnels->allowed, on_dialled, tunnel);
    else
        refuse(tunnel, NULL);
}

static void on_request(void *data)
{
    struct tunnel *tunnel = data;
    GString *bytes = tunnel->server.unsent;
    bool may_grow =
        receive(&tunnel->client, bytes) && !tunnel->client.has_ended && bytes->len < BUFFER_BYTES;
    const char *blank_line = strstr(bytes->str, "\r\n\r\n");
    if (!blank_line && may_grow)
        return;

    watch_stop(&tunnel->client.watch);
    g_autofree char *head = g_strndup(bytes->str, blank_line ? blank_line + 4 - bytes->str : 0);
    struct proxy_request request;
    if (!http_proxy_parse_request(head, &request)) {
        turn_away(tunnel, "400 Bad Request", "the sandbox's proxy takes CONNECT and http:// URLs");
        return;
    }
    g_autoptr(GString) rewritten = request.head;
    g_string_prepend(g_string_erase(bytes, 0, strlen(head)), rewritten ? rewritten->str : "");
    tunnel->awaits_ok = !rewritten;
    decide(tunnel, &request.to);
}

static struct tunnel *tunnel_new(struct tunnels *tunnels, int client)
{
    if (tunnels->open.length >= MAX_TUNNELS) {
        g_autoptr(GError) error = NULL;
        fail(&error, ERROR_NETWORK_ERROR, "connections were dropped: the sandbox allows %d at once",
             MAX_TUNNELS);
        tunnels->on_unreachable(error, tunnels->user);
        fd_close(&client);
        return NULL;
    }
    struct tunnel *tunnel = g_new(struct tunnel, 1);
    *tunnel = (struct tunnel){
        tunnels, {client, .unsent = g_string_new(NULL)}, {-1, .unsent = g_string_new(NULL)}};
    g_queue_push_tail(&tunnels->open, tunnel);
    return tunnel;
}

void tunnel_open(struct tunnels *tunnels, int client, const struct host_rule *to)
{
    struct tunnel *tunnel = tunnel_new(tunnels, client);
    if (!tunnel)
        return;
    tunnel->speaks_http = !to;
    if (to)
        decide(tunnel, to);
    else
        watch_start(&tunnel->client.watch, client, UV_READABLE, on_request, tunnel);
}

void tunnel_join(struct tunnels *tunnels, int client, int server)
{
    struct tunnel *tunnel = tunnel_new(tunnels, client);
    if (tunnel)
        start_traffic(tunnel, server);
    else
        fd_close(&server);
}
