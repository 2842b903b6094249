#include "proxy/dial.h"

#include "base/loop.h"
#include "platform/fd.h"
#include "proxy/http_proxy.h"

#include <errno.h>
#include <ifaddrs.h>

enum {
    TIMEOUT_MS = 15000, /* for each address */
    MAX_ANSWER_BYTES = 8192,
};

struct dial {
    struct host_rule to;
    GStrv allowed;
    GUri *proxy;
    dial_fn *on_done; /* NULL once abandoned */
    void *user;

    uv_getaddrinfo_t lookup;
    bool is_resolved;
    struct addrinfo *next;
    GError *error; /* of the last address that was tried */

    int fd;
    struct watch watch;
    struct timer timer;
    GString *answer; /* the proxy's */
};

static void try_next(void *data);

static void hang_up(struct dial *dial)
{
    watch_stop(&dial->watch);
    timer_stop(&dial->timer);
    fd_close(&dial->fd);
    g_string_truncate(dial->answer, 0);
}

static void dial_free(struct dial *dial)
{
    hang_up(dial);
    uv_freeaddrinfo(dial->lookup.addrinfo);
    g_strfreev(dial->allowed);
    g_clear_pointer(&dial->proxy, g_uri_unref);
    g_clear_error(&dial->error);
    g_string_free(dial->answer, TRUE);
    g_free(dial);
}

static void finish(struct dial *dial)
{
    watch_stop(&dial->watch);
    const GError *error = dial->fd < 0 ? dial->error : NULL;
    if (dial->on_done)
        dial->on_done(fd_steal(&dial->fd), error, dial->user);
    dial_free(dial);
}

static void note_failure(struct dial *dial, const char *cause)
{
    g_clear_error(&dial->error);
    fail(&dial->error, ERROR_NETWORK_ERROR, "cannot reach %s port %d%s: %s", dial->to.host,
         dial->to.port, dial->proxy ? " through the user's proxy" : "", cause);
}

static void give_up_address(struct dial *dial, const char *cause)
{
    note_failure(dial, cause);
    try_next(dial);
}

static void on_timeout(void *data)
{
    give_up_address(data, "no answer");
}

/* A byte at a time, since what follows the blank line is the script's. */
static void on_proxy_answer(void *data)
{
    struct dial *dial = data;
    char byte;
    ssize_t count;
    while ((count = recv(dial->fd, &byte, 1, 0)) == 1 && dial->answer->len < MAX_ANSWER_BYTES) {
        if (!g_str_has_suffix(g_string_append_c(dial->answer, byte)->str, "\r\n\r\n"))
            continue;
        if (g_pattern_match_simple("HTTP/1.? 2*", dial->answer->str))
            finish(dial);
        else
            give_up_address(dial, "it refused");
        return;
    }
    if (count >= 0 || errno != EAGAIN)
        give_up_address(dial, "it hung up");
}

static void on_connected(void *data)
{
    struct dial *dial = data;
    int cause = 0;
    getsockopt(dial->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause) {
        give_up_address(dial, g_strerror(cause));
    } else if (dial->proxy) {
        g_autofree char *head =
            http_proxy_format_connect(dial->proxy, dial->to.host, dial->to.port);
        send(dial->fd, head, strlen(head), MSG_NOSIGNAL);
        watch_start(&dial->watch, dial->fd, UV_READABLE, on_proxy_answer, dial);
    } else {
        finish(dial);
    }
}

static void name_address(const struct sockaddr *address, char text[INET6_ADDRSTRLEN])
{
    if (uv_ip_name(address, text, INET6_ADDRSTRLEN) < 0)
        *text = '\0';
}

/* This machine's public addresses lead to its services just as loopback does. */
static bool is_own(const char *address)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) < 0)
        return true;
    char own[INET6_ADDRSTRLEN] = "";
    for (struct ifaddrs *at = interfaces; at && !g_str_equal(own, address); at = at->ifa_next)
        if (at->ifa_addr)
            name_address(at->ifa_addr, own);
    freeifaddrs(interfaces);
    return g_str_equal(own, address);
}

bool dial_permits(char *const *allowed, const struct sockaddr *address)
{
    char text[INET6_ADDRSTRLEN];
    name_address(address, text);
    return host_rule_lists_address(allowed, address) ||
           (!host_rule_is_private(address) && !is_own(text));
}

static bool check_address(struct dial *dial, const struct sockaddr *address)
{
    if (dial->proxy || dial_permits(dial->allowed, address))
        return true;
    char text[INET6_ADDRSTRLEN];
    name_address(address, text);
    return fail(dial->error ? NULL : &dial->error, ERROR_DENIED, "%s", text);
}

static void try_next(void *data)
{
    struct dial *dial = data;
    for (hang_up(dial); dial->next && dial->on_done; hang_up(dial)) {
        const struct addrinfo *address = dial->next;
        dial->next = address->ai_next;
        if (!check_address(dial, address->ai_addr))
            continue;
        dial->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (dial->fd >= 0 && (connect(dial->fd, address->ai_addr, address->ai_addrlen) == 0 ||
                              errno == EINPROGRESS)) {
            watch_start(&dial->watch, dial->fd, UV_WRITABLE, on_connected, dial);
            timer_start(&dial->timer, TIMEOUT_MS, on_timeout, dial);
            return;
        }
        note_failure(dial, g_strerror(errno));
    }
    finish(dial);
}

static void on_resolved(uv_getaddrinfo_t *lookup, int status, struct addrinfo *addresses)
{
    struct dial *dial = lookup->data;
    dial->is_resolved = true;
    dial->next = addresses;
    if (status < 0)
        note_failure(dial, uv_strerror(status));
    try_next(dial);
}

struct dial *dial_start(const struct host_rule *to, char *const *allowed, dial_fn *on_done,
                        void *user)
{
    struct dial *dial = g_new(struct dial, 1);
    *dial = (struct dial){*to,
                          g_strdupv((char **)allowed),
                          http_proxy_for(to->host, to->port),
                          on_done,
                          user,
                          .lookup.data = dial,
                          .fd = -1,
                          .answer = g_string_new(NULL)};

    /* A jail's localhost is 127.0.0.1 alone, while the user's service may be on ::1. */
    const char *host = g_str_equal(to->host, "127.0.0.1") ? NULL : to->host;
    int port = to->port;
    if (dial->proxy) {
        host = g_uri_get_host(dial->proxy);
        port = g_uri_get_port(dial->proxy) > 0 ? g_uri_get_port(dial->proxy) : 80;
    }
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status =
        uv_getaddrinfo(uv_default_loop(), &dial->lookup, on_resolved, host, service, &hints);
    if (status < 0) {
        dial->is_resolved = true;
        note_failure(dial, uv_strerror(status));
        timer_start(&dial->timer, 0, try_next, dial);
    }
    return dial;
}

void dial_abandon(struct dial *dial)
{
    dial->on_done = NULL;
    if (dial->is_resolved)
        dial_free(dial);
    else
        uv_cancel((uv_req_t *)&dial->lookup);
}
