#include "proxy/net_proxy.h"

#include "base/text.h"
#include "platform/fd.h"
#include "platform/listener.h"
#include "platform/socket.h"
#include "platform/socket_source.h"
#include "proxy/dns.h"
#include "proxy/tunnel.h"

#include <errno.h>

/* A port that scripts cannot bind, and so cannot miss. */
#define PROXY_PORT 81
#define PROXY_URL "http://" NET_PROXY_ADDRESS ":" G_STRINGIFY(PROXY_PORT)
#define DIRECT_HOSTS "localhost,127.0.0.1,::1,0.0.0.0"

enum {
    DNS_PORT = 53,
    MAX_PORTS = 256,
    MAX_INBOUND = 64,
    MAX_BLOCKED_NAMED = 5,
    MAX_NOTES_BYTES = 300,  /* past which no more unreachable hosts are named */
    NAME_ADDRESSES = 60000, /* they follow NET_PROXY_ADDRESS */
};

const char *const net_proxy_variables[] = {
    "http_proxy=" PROXY_URL,
    "https_proxy=" PROXY_URL,
    "no_proxy=" DIRECT_HOSTS,
    "HTTP_PROXY=" PROXY_URL,
    "HTTPS_PROXY=" PROXY_URL,
    "NO_PROXY=" DIRECT_HOSTS,
    NULL,
};

/* A listening socket. */
struct proxy_port {
    struct net_proxy *proxy;
    enum port_kind {
        PORT_DNS,
        PORT_PROXY,
        PORT_NAME,      /* at the address that DNS gave for a name */
        PORT_LOCALHOST, /* to one of the user's own services */
        PORT_PUBLISHED, /* on the host, leading in */
    } kind;
    struct host_rule to;
    guint32 address;
    struct net_grant *asker; /* who is told if it does not open; may be NULL */
    bool is_open;            /* its socket has come */
    struct listener listener;
    uv_udp_t *questions; /* in its place, for DNS */
};

/* A connection at a published listener, which waits for a socket to carry it inside. */
struct inbound {
    struct net_proxy *proxy;
    struct stream *client;
    int port;
};

/* What DNS will say once the ports that it points to are open. */
struct dns_reply {
    guint8 packet[DNS_PACKET_BYTES];
    size_t length; /* 0 if there is none */
    struct sockaddr_in to;
};

struct net_grant {
    GStrv network;
    bool background;
    GStrv blocked; /* the entries that would allow it */
    bool blocked_more;
    bool lacks_port; /* DNS does not say which one is wanted */
    bool was_shared; /* so it may have been another run that asked */
    GString *notes;
    loop_fn *on_ready; /* while it waits for ports */
    void *data;
};

struct net_proxy {
    struct socket_source sockets;
    GQueue ports; /* oldest first */
    guint opening_ports;
    int port_fault; /* the errno of the last that did not open */
    struct timer opened;
    struct dns_reply answer;
    GQueue grants;
    GStrv configured, published;
    guint names_given;
    struct tunnels tunnels;
};

static void await_question(struct proxy_port *port);
static void announce_ready(void *data);

static struct sockaddr_in socket_address(guint32 address, int number)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = g_htons(number), .sin_addr.s_addr = g_htonl(address)};
}

static guint32 proxy_address(void)
{
    struct sockaddr_in address;
    uv_ip4_addr(NET_PROXY_ADDRESS, 0, &address);
    return g_ntohl(address.sin_addr.s_addr);
}

static struct proxy_port *find_port(struct net_proxy *proxy, enum port_kind kind, const char *host,
                                    int number)
{
    for (GList *at = proxy->ports.head; at; at = at->next) {
        struct proxy_port *port = at->data;
        if (port->kind == kind && g_str_equal(port->to.host, host) &&
            (!number || port->to.port == number))
            return port;
    }
    return NULL;
}

static struct proxy_port *dns_port(struct net_proxy *proxy)
{
    return find_port(proxy, PORT_DNS, NET_PROXY_ADDRESS, DNS_PORT);
}

static void on_inside_socket(int fd, void *user)
{
    g_autofree struct inbound *inbound = user;
    struct sockaddr_in inside = socket_address(INADDR_LOOPBACK, inbound->port);
    if (fd < 0)
        stream_free(inbound->client);
    else
        tunnel_join(&inbound->proxy->tunnels, inbound->client, stream_new_tcp(fd),
                    (struct sockaddr *)&inside);
}

static void on_connection(int fd, void *user)
{
    struct stream *client = stream_new_tcp(fd);
    struct proxy_port *port = user;
    struct net_proxy *proxy = port->proxy;
    if (port->kind != PORT_PUBLISHED) {
        tunnel_open(&proxy->tunnels, client, port->kind == PORT_PROXY ? NULL : &port->to);
        return;
    }
    struct inbound *inbound = g_new(struct inbound, 1);
    *inbound = (struct inbound){proxy, client, port->to.port};
    if (!socket_source_request(&proxy->sockets, SOCK_STREAM, on_inside_socket, inbound))
        on_inside_socket(-1, inbound);
}

static bool is_full(void *user)
{
    const struct proxy_port *port = user;
    return port->kind == PORT_PUBLISHED && port->proxy->sockets.requests.length >= MAX_INBOUND;
}

static void end_opening(struct net_proxy *proxy)
{
    if (--proxy->opening_ports == 0)
        timer_start(&proxy->opened, 0, announce_ready, proxy);
}

static void close_port(struct proxy_port *port)
{
    struct net_proxy *proxy = port->proxy;
    if (!port->is_open) {
        socket_source_forget(&proxy->sockets, port);
        end_opening(proxy);
    }
    g_queue_remove(&proxy->ports, port);
    listener_clear(&port->listener);
    if (port->questions)
        uv_close((uv_handle_t *)port->questions, (uv_close_cb)g_free);
    g_free(port);
}

static bool listen_for_questions(struct proxy_port *port, int fd, const struct sockaddr *address)
{
    if (!socket_bind(fd, address)) {
        fd_close(&fd);
        return false;
    }
    port->questions = g_new(uv_udp_t, 1);
    uv_udp_init(uv_default_loop(), port->questions);
    uv_udp_open(port->questions, fd);
    port->questions->data = port;
    await_question(port);
    return true;
}

/* A published port is on the host, so it is given no socket from the jail. */
static void on_port_socket(int fd, void *user)
{
    struct proxy_port *port = user;
    struct sockaddr_in local = socket_address(port->address, port->to.port);
    port->listener = (struct listener){on_connection, port, is_full};
    if (fd >= 0 && port->kind == PORT_DNS)
        port->is_open = listen_for_questions(port, fd, (struct sockaddr *)&local);
    else if (fd >= 0 || port->kind == PORT_PUBLISHED)
        port->is_open = listener_open(&port->listener, fd, (struct sockaddr *)&local);
    if (!port->is_open) {
        port->proxy->port_fault = errno;
        if (port->asker)
            text_append_line(port->asker->notes, "port %d does not lead %s the sandbox: %s",
                             port->to.port, port->kind == PORT_PUBLISHED ? "into" : "out of",
                             g_strerror(errno));
        close_port(port);
        return;
    }
    port->asker = NULL;
    end_opening(port->proxy);
}

static void open_port(struct net_proxy *proxy, enum port_kind kind, const char *host, int number,
                      guint32 address, struct net_grant *asker)
{
    if (find_port(proxy, kind, host, number))
        return;
    struct proxy_port *port = g_new(struct proxy_port, 1);
    *port = (struct proxy_port){proxy, kind, {.port = number}, address, asker};
    g_strlcpy(port->to.host, host, sizeof port->to.host);
    g_queue_push_tail(&proxy->ports, port);
    proxy->opening_ports++;

    int type = kind == PORT_DNS ? SOCK_DGRAM : SOCK_STREAM;
    if (kind == PORT_PUBLISHED ||
        !socket_source_request(&proxy->sockets, type, on_port_socket, port))
        on_port_socket(-1, port);
}

static void note_blocked(struct net_grant *grant, const struct host_rule *to, const char *address)
{
    g_autofree char *entry = host_rule_entry(address ?: to->host, to->port);
    if (grant->blocked && g_strv_contains((const char *const *)grant->blocked, entry))
        return;
    if (grant->blocked && g_strv_length(grant->blocked) == MAX_BLOCKED_NAMED) {
        grant->blocked_more = true;
        return;
    }
    grant->lacks_port |= to->port == 0;
    if (address)
        text_append_line(grant->notes, "%s leads to the private address %s", to->host, address);
    text_list_take(&grant->blocked, g_steal_pointer(&entry));
}

/* We cannot tell which run asked, so all that are going hear of it. */
static void on_refused(const struct host_rule *to, const char *address, void *user)
{
    struct net_proxy *proxy = user;
    for (GList *at = proxy->grants.head; at; at = at->next) {
        struct net_grant *grant = at->data;
        grant->was_shared |= proxy->grants.length > 1;
        note_blocked(grant, to, address);
    }
}

/* The script has seen its connection accepted and then dropped, which would mislead it. */
static void on_unreachable(const GError *error, void *user)
{
    struct net_proxy *proxy = user;
    for (GList *at = proxy->grants.head; at; at = at->next) {
        GString *notes = ((struct net_grant *)at->data)->notes;
        text_append_once(notes, error->message, MAX_NOTES_BYTES);
    }
}

static void close_oldest_names(struct net_proxy *proxy)
{
    for (GList *at = proxy->ports.head, *next; at && proxy->ports.length > MAX_PORTS; at = next) {
        next = at->next;
        if (((struct proxy_port *)at->data)->kind == PORT_NAME)
            close_port(at->data);
    }
}

/* Opens a listener for each port that the name is allowed on. Returns their address, or 0. The
 * web's ports always get one, so that a script which tries them is told what to ask for. */
static guint32 open_name(struct net_proxy *proxy, const char *name)
{
    close_oldest_names(proxy);
    const struct proxy_port *known = find_port(proxy, PORT_NAME, name, 0);
    guint32 address =
        known ? known->address : proxy_address() + 1 + proxy->names_given++ % NAME_ADDRESSES;
    bool is_allowed = false;
    struct host_rule rule;
    each_string(entry, proxy->tunnels.allowed) {
        if (!host_rule_parse(entry, &rule, NULL) || !host_rule_matches_host(&rule, name))
            continue;
        is_allowed = true;
        open_port(proxy, PORT_NAME, name, 80, address, NULL);
        open_port(proxy, PORT_NAME, name, 443, address, NULL);
        if (rule.port)
            open_port(proxy, PORT_NAME, name, rule.port, address, NULL);
    }
    return is_allowed ? address : 0;
}

static void send_answer(struct proxy_port *port)
{
    struct dns_reply *answer = &port->proxy->answer;
    uv_buf_t packet = uv_buf_init((char *)answer->packet, answer->length);
    uv_udp_try_send(port->questions, &packet, 1, (struct sockaddr *)&answer->to);
    answer->length = 0;
    await_question(port);
}

static void on_room_wanted(uv_handle_t *questions, size_t suggested, uv_buf_t *room)
{
    struct proxy_port *port = questions->data;
    *room = uv_buf_init((char *)port->proxy->answer.packet, DNS_PACKET_BYTES);
}

static void on_question(uv_udp_t *questions, ssize_t length, const uv_buf_t *room,
                        const struct sockaddr *from, unsigned flags)
{
    struct proxy_port *port = questions->data;
    struct net_proxy *proxy = port->proxy;
    struct dns_reply *answer = &proxy->answer;
    struct dns_question question;
    if (length <= 0 || !dns_parse(answer->packet, length, &question))
        return;

    answer->to = *(const struct sockaddr_in *)from;
    guint32 address = open_name(proxy, question.name);
    struct host_rule to;
    if (!address && question.wants_ipv4 && host_rule_parse(question.name, &to, NULL))
        on_refused(&to, NULL, proxy);
    answer->length = dns_answer(answer->packet, &question, address);
    if (proxy->opening_ports > 0)
        uv_udp_recv_stop(questions);
    else
        send_answer(port);
}

static void await_question(struct proxy_port *port)
{
    uv_udp_recv_start(port->questions, on_room_wanted, on_question);
}

static struct net_grant *find_waiting_grant(const struct net_proxy *proxy)
{
    for (GList *at = proxy->grants.head; at; at = at->next)
        if (((struct net_grant *)at->data)->on_ready)
            return at->data;
    return NULL;
}

static void announce_ready(void *data)
{
    struct net_proxy *proxy = data;
    if (proxy->opening_ports > 0)
        return;
    if (proxy->answer.length > 0)
        send_answer(dns_port(proxy));
    for (struct net_grant *grant; (grant = find_waiting_grant(proxy));)
        g_steal_pointer (&grant->on_ready)(grant->data);
}

static void list_allowed(struct net_proxy *proxy)
{
    g_strfreev(proxy->tunnels.allowed);
    proxy->tunnels.allowed = g_strdupv(proxy->configured);
    for (GList *at = proxy->grants.head; at; at = at->next)
        each_string(entry, ((struct net_grant *)at->data)->network)
            text_list_take(&proxy->tunnels.allowed, g_strdup(entry));
}

static bool has_job(const struct net_proxy *proxy)
{
    for (GList *at = proxy->grants.head; at; at = at->next)
        if (((struct net_grant *)at->data)->background)
            return true;
    return false;
}

/* A port that led both in and out would lead round in a circle. */
static bool is_published(const struct net_proxy *proxy, int number)
{
    g_autofree char *text = g_strdup_printf("%d", number);
    return has_job(proxy) && text_matches_any((const char *const *)proxy->published, text) &&
           !host_rule_allows(proxy->tunnels.allowed, "localhost", number);
}

static void close_unwanted_ports(struct net_proxy *proxy)
{
    list_allowed(proxy);
    for (GList *at = proxy->ports.head, *next; at; at = next) {
        struct proxy_port *port = at->data;
        next = at->next;
        if ((port->kind == PORT_PUBLISHED && !is_published(proxy, port->to.port)) ||
            (port->kind == PORT_LOCALHOST &&
             !host_rule_allows(proxy->tunnels.allowed, "localhost", port->to.port)))
            close_port(port);
    }
}

static void open_local_port(struct net_proxy *proxy, enum port_kind kind, int number,
                            struct net_grant *grant)
{
    open_port(proxy, kind, "127.0.0.1", number, INADDR_LOOPBACK, grant);
}

struct net_grant *net_proxy_grant(struct net_proxy *proxy, const struct config *config,
                                  char *const *network, bool background)
{
    struct net_grant *grant = g_new(struct net_grant, 1);
    *grant =
        (struct net_grant){g_strdupv((char **)network), background, .notes = g_string_new(NULL)};
    g_queue_push_tail(&proxy->grants, grant);
    g_strfreev(proxy->configured);
    g_strfreev(proxy->published);
    proxy->configured = g_strdupv(config->sandbox.network);
    proxy->published = g_strdupv(config->sandbox.publish);
    close_unwanted_ports(proxy);

    guint32 address = proxy_address();
    open_port(proxy, PORT_DNS, NET_PROXY_ADDRESS, DNS_PORT, address, NULL);
    open_port(proxy, PORT_PROXY, NET_PROXY_ADDRESS, PROXY_PORT, address, NULL);
    struct host_rule rule;
    each_string(entry, proxy->tunnels.allowed) {
        if (!host_rule_parse(entry, &rule, NULL) || !host_rule_matches_host(&rule, "localhost"))
            continue;
        open_local_port(proxy, PORT_LOCALHOST, rule.port ?: 80, grant);
        open_local_port(proxy, PORT_LOCALHOST, rule.port ?: 443, grant);
    }
    each_string(text, proxy->published) {
        int number = g_ascii_strtoll(text, NULL, 10);
        if (background && is_published(proxy, number))
            open_local_port(proxy, PORT_PUBLISHED, number, grant);
    }
    return grant;
}

bool net_proxy_is_ready(const struct net_proxy *proxy)
{
    return proxy->opening_ports == 0;
}

void net_proxy_when_ready(struct net_grant *grant, loop_fn *fn, void *data)
{
    grant->on_ready = fn;
    grant->data = data;
}

bool net_proxy_check(struct net_proxy *proxy, GError **error)
{
    return (dns_port(proxy) && find_port(proxy, PORT_PROXY, NET_PROXY_ADDRESS, PROXY_PORT)) ||
           fail(error, ERROR_FAILED, "cannot listen in the jail's network: %s",
                g_strerror(proxy->port_fault));
}

static void grant_free(void *data)
{
    struct net_grant *grant = data;
    g_strfreev(grant->network);
    g_strfreev(grant->blocked);
    g_string_free(grant->notes, TRUE);
    g_free(grant);
}

void net_proxy_take_notes(struct net_grant *grant, GString *notes)
{
    if (grant->notes->len)
        text_append_line(notes, "%s", grant->notes->str);
    g_string_truncate(grant->notes, 0);
    if (!grant->blocked)
        return;

    g_autofree char *entries = g_strjoinv("\",\"", grant->blocked);
    text_append_line(notes, "network blocked%s; to ask the user, %s with network: [\"%s\"]%s%s",
                     grant->was_shared ? " (perhaps for another run)" : "",
                     grant->background ? "start the job again" : "call again", entries,
                     grant->lacks_port ? " (add :PORT if not 80 or 443)" : "",
                     grant->blocked_more ? "; more hosts were blocked too" : "");
    g_clear_pointer(&grant->blocked, g_strfreev);
    grant->blocked_more = grant->lacks_port = grant->was_shared = false;
}

void net_proxy_revoke(struct net_proxy *proxy, struct net_grant *grant, GString *notes)
{
    net_proxy_take_notes(grant, notes);
    g_queue_remove(&proxy->grants, grant);
    grant_free(grant);
    close_unwanted_ports(proxy);
}

static void detach(struct net_proxy *proxy)
{
    tunnels_clear(&proxy->tunnels);
    while (proxy->ports.head)
        close_port(proxy->ports.head->data);
    proxy->answer.length = 0;
    proxy->port_fault = EPIPE;
    socket_source_close(&proxy->sockets);
}

void net_proxy_attach(struct net_proxy *proxy, int socket_source)
{
    detach(proxy);
    socket_source_open(&proxy->sockets, socket_source);
}

bool net_proxy_is_attached(const struct net_proxy *proxy)
{
    return proxy->sockets.control >= 0;
}

struct net_proxy *net_proxy_new(void)
{
    struct net_proxy *proxy = g_new(struct net_proxy, 1);
    *proxy = (struct net_proxy){
        {-1},
        .tunnels = {.on_refused = on_refused, .on_unreachable = on_unreachable, .user = proxy}};
    return proxy;
}

void net_proxy_close(struct net_proxy *proxy)
{
    if (!proxy)
        return;
    detach(proxy);
    timer_stop(&proxy->opened);
    g_queue_clear_full(&proxy->grants, grant_free);
    g_strfreev(proxy->configured);
    g_strfreev(proxy->published);
    g_strfreev(proxy->tunnels.allowed);
    g_free(proxy);
}
