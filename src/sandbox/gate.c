#include "sandbox/gate.h"

#include "base/fd.h"
#include "base/loop.h"
#include "base/text.h"
#include "sandbox/dns.h"
#include "sandbox/tunnel.h"

#include <arpa/inet.h>
#include <errno.h>

/* A port that scripts cannot bind, and so cannot miss. */
#define PROXY_PORT 81
#define PROXY_URL "http://" GATE_ADDRESS ":" G_STRINGIFY(PROXY_PORT)
#define DIRECT_HOSTS "localhost,127.0.0.1,::1,0.0.0.0"

enum {
    DNS_PORT = 53,
    MAX_DOORS = 256,
    MAX_BLOCKED_NAMED = 5,
    MAX_NOTES_BYTES = 300,  /* past which no more unreachable hosts are named */
    NAME_ADDRESSES = 60000, /* they follow GATE_ADDRESS */
};

const char *const gate_variables[] = {
    "http_proxy=" PROXY_URL,
    "https_proxy=" PROXY_URL,
    "no_proxy=" DIRECT_HOSTS,
    "HTTP_PROXY=" PROXY_URL,
    "HTTPS_PROXY=" PROXY_URL,
    "NO_PROXY=" DIRECT_HOSTS,
    NULL,
};

/* A listening socket. */
struct door {
    struct gate *gate;
    enum door_kind {
        DOOR_DNS,
        DOOR_PROXY,
        DOOR_NAME,      /* at the address that DNS gave for a name */
        DOOR_LOCALHOST, /* to one of the user's own services */
        DOOR_PUBLISHED, /* on the host, leading in */
    } kind;
    struct netrule to;
    guint32 address;
    int fd;
    struct watch watch;
};

struct pass {
    GStrv network;
    bool background;
    GStrv blocked; /* the entries that would allow it */
    bool blocked_more;
    bool lacks_port;  /* DNS does not say which one is wanted */
    bool had_company; /* so it may have been another run that asked */
    GString *notes;
};

struct gate {
    int socket_source;
    GQueue doors; /* oldest first */
    GQueue passes;
    GStrv configured, published;
    guint names_given;
    struct tunnels tunnels;
};

static void on_question(void *data);
static void on_knock(void *data);

/* The child does nothing else, so the wait is that of a system call. */
static int jail_socket(struct gate *gate, int type)
{
    int fd = -1;
    if (fd_send(gate->socket_source, &type, sizeof type, NULL, 0))
        fd_receive(gate->socket_source, &type, sizeof type, &fd, 1);
    return fd;
}

static struct sockaddr_in socket_address(guint32 address, int port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(address)}};
}

static struct door *find_door(struct gate *gate, enum door_kind kind, const char *host, int port)
{
    for (GList *at = gate->doors.head; at; at = at->next) {
        struct door *door = at->data;
        if (door->kind == kind && g_str_equal(door->to.host, host) &&
            (!port || door->to.port == port))
            return door;
    }
    return NULL;
}

static void close_door(struct door *door)
{
    g_queue_remove(&door->gate->doors, door);
    watch_stop(&door->watch);
    fd_close(&door->fd);
    g_free(door);
}

/* Sets errno. */
static bool open_door(struct gate *gate, enum door_kind kind, const char *host, int port,
                      guint32 address)
{
    if (find_door(gate, kind, host, port))
        return true;
    auto_fd int fd = kind == DOOR_PUBLISHED
                         ? socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)
                         : jail_socket(gate, kind == DOOR_DNS ? SOCK_DGRAM : SOCK_STREAM);
    struct sockaddr_in local = socket_address(address, port);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&local, sizeof local) < 0 ||
        (kind != DOOR_DNS && listen(fd, SOMAXCONN) < 0))
        return false;

    struct door *door = g_new(struct door, 1);
    *door = (struct door){gate, kind, {.port = port}, address, fd_steal(&fd)};
    g_strlcpy(door->to.host, host, sizeof door->to.host);
    g_queue_push_tail(&gate->doors, door);
    watch_start(&door->watch, door->fd, UV_READABLE, kind == DOOR_DNS ? on_question : on_knock,
                door);
    return true;
}

static void on_knock(void *data)
{
    struct door *door = data;
    struct gate *gate = door->gate;
    int client = accept4(door->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0)
        return;
    if (door->kind != DOOR_PUBLISHED) {
        tunnel_open(&gate->tunnels, client, door->kind == DOOR_PROXY ? NULL : &door->to);
        return;
    }
    struct sockaddr_in inside = socket_address(INADDR_LOOPBACK, door->to.port);
    auto_fd int server = jail_socket(gate, SOCK_STREAM);
    if (server >= 0 &&
        (connect(server, (struct sockaddr *)&inside, sizeof inside) == 0 || errno == EINPROGRESS))
        tunnel_join(&gate->tunnels, client, fd_steal(&server));
    else
        fd_close(&client);
}

static void tell_pass(struct pass *pass, const struct netrule *to, const char *address)
{
    g_autofree char *entry = netrule_entry(address ?: to->host, to->port);
    if (pass->blocked && g_strv_contains((const char *const *)pass->blocked, entry))
        return;
    if (pass->blocked && g_strv_length(pass->blocked) == MAX_BLOCKED_NAMED) {
        pass->blocked_more = true;
        return;
    }
    pass->lacks_port |= to->port == 0;
    if (address)
        text_append_line(pass->notes, "%s leads to the private address %s", to->host, address);
    text_list_take(&pass->blocked, g_steal_pointer(&entry));
}

/* We cannot tell which run asked, so all that are going hear of it. */
static void on_refused(const struct netrule *to, const char *address, void *user)
{
    struct gate *gate = user;
    for (GList *at = gate->passes.head; at; at = at->next) {
        struct pass *pass = at->data;
        pass->had_company |= gate->passes.length > 1;
        tell_pass(pass, to, address);
    }
}

/* The script has seen its connection accepted and then dropped, which would mislead it. */
static void on_unreachable(const GError *error, void *user)
{
    struct gate *gate = user;
    for (GList *at = gate->passes.head; at; at = at->next) {
        GString *notes = ((struct pass *)at->data)->notes;
        if (notes->len < MAX_NOTES_BYTES && !strstr(notes->str, error->message))
            text_append_line(notes, "%s", error->message);
    }
}

static void close_oldest_names(struct gate *gate)
{
    for (GList *at = gate->doors.head, *next; at && gate->doors.length > MAX_DOORS; at = next) {
        next = at->next;
        if (((struct door *)at->data)->kind == DOOR_NAME)
            close_door(at->data);
    }
}

/* Opens a door for each port that the name is allowed on. Returns their address, or 0. The web's
 * ports always get one, so that a script which tries them is told what to ask for. */
static guint32 open_name(struct gate *gate, const char *name)
{
    close_oldest_names(gate);
    const struct door *known = find_door(gate, DOOR_NAME, name, 0);
    guint32 address =
        known ? known->address
              : ntohl(inet_addr(GATE_ADDRESS)) + 1 + gate->names_given++ % NAME_ADDRESSES;
    bool is_allowed = false;
    struct netrule rule;
    each_string(entry, gate->tunnels.allowed) {
        if (!netrule_parse(entry, &rule, NULL) || !netrule_matches_host(&rule, name))
            continue;
        is_allowed = true;
        open_door(gate, DOOR_NAME, name, 80, address);
        open_door(gate, DOOR_NAME, name, 443, address);
        if (rule.port)
            open_door(gate, DOOR_NAME, name, rule.port, address);
    }
    return is_allowed ? address : 0;
}

static void on_question(void *data)
{
    struct door *door = data;
    guint8 packet[DNS_PACKET_BYTES];
    struct sockaddr_in asker;
    socklen_t size = sizeof asker;
    ssize_t length = recvfrom(door->fd, packet, sizeof packet, 0, (struct sockaddr *)&asker, &size);
    struct dns_question question;
    if (length < 0 || !dns_parse(packet, length, &question))
        return;

    guint32 address = open_name(door->gate, question.name);
    struct netrule to;
    if (!address && question.wants_ipv4 && netrule_parse(question.name, &to, NULL))
        on_refused(&to, NULL, door->gate);
    sendto(door->fd, packet, dns_answer(packet, &question, address), 0, (struct sockaddr *)&asker,
           size);
}

static void list_allowed(struct gate *gate)
{
    g_strfreev(gate->tunnels.allowed);
    gate->tunnels.allowed = g_strdupv(gate->configured);
    for (GList *at = gate->passes.head; at; at = at->next)
        each_string(entry, ((struct pass *)at->data)->network)
            text_list_take(&gate->tunnels.allowed, g_strdup(entry));
}

static bool has_job(const struct gate *gate)
{
    for (GList *at = gate->passes.head; at; at = at->next)
        if (((struct pass *)at->data)->background)
            return true;
    return false;
}

/* A port that led both in and out would lead round in a circle. */
static bool is_published(const struct gate *gate, int port)
{
    g_autofree char *text = g_strdup_printf("%d", port);
    return has_job(gate) && text_matches_any((const char *const *)gate->published, text) &&
           !netrule_allows(gate->tunnels.allowed, "localhost", port);
}

static void close_unwanted_doors(struct gate *gate)
{
    list_allowed(gate);
    for (GList *at = gate->doors.head, *next; at; at = next) {
        struct door *door = at->data;
        next = at->next;
        if ((door->kind == DOOR_PUBLISHED && !is_published(gate, door->to.port)) ||
            (door->kind == DOOR_LOCALHOST &&
             !netrule_allows(gate->tunnels.allowed, "localhost", door->to.port)))
            close_door(door);
    }
}

static void open_local_door(struct gate *gate, enum door_kind kind, int port, struct pass *pass)
{
    if (!open_door(gate, kind, "127.0.0.1", port, INADDR_LOOPBACK))
        text_append_line(pass->notes, "port %d does not lead %s the sandbox: %s", port,
                         kind == DOOR_PUBLISHED ? "into" : "out of", g_strerror(errno));
}

struct pass *gate_admit(struct gate *gate, const struct config *config, char *const *network,
                        bool background)
{
    struct pass *pass = g_new(struct pass, 1);
    *pass = (struct pass){g_strdupv((char **)network), background, .notes = g_string_new(NULL)};
    g_queue_push_tail(&gate->passes, pass);
    g_strfreev(gate->configured);
    g_strfreev(gate->published);
    gate->configured = g_strdupv(config->sandbox.network);
    gate->published = g_strdupv(config->sandbox.publish);
    close_unwanted_doors(gate);

    struct netrule rule;
    each_string(entry, gate->tunnels.allowed) {
        if (!netrule_parse(entry, &rule, NULL) || !netrule_matches_host(&rule, "localhost"))
            continue;
        open_local_door(gate, DOOR_LOCALHOST, rule.port ?: 80, pass);
        open_local_door(gate, DOOR_LOCALHOST, rule.port ?: 443, pass);
    }
    each_string(text, gate->published) {
        int port = g_ascii_strtoll(text, NULL, 10);
        if (background && is_published(gate, port))
            open_local_door(gate, DOOR_PUBLISHED, port, pass);
    }
    return pass;
}

static void pass_free(void *data)
{
    struct pass *pass = data;
    g_strfreev(pass->network);
    g_strfreev(pass->blocked);
    g_string_free(pass->notes, TRUE);
    g_free(pass);
}

void gate_take_notes(struct pass *pass, GString *notes)
{
    if (pass->notes->len)
        text_append_line(notes, "%s", pass->notes->str);
    g_string_truncate(pass->notes, 0);
    if (!pass->blocked)
        return;

    g_autofree char *entries = g_strjoinv("\",\"", pass->blocked);
    text_append_line(notes, "network blocked%s; to ask the user, %s with network: [\"%s\"]%s%s",
                     pass->had_company ? " (perhaps for another run)" : "",
                     pass->background ? "start the job again" : "call again", entries,
                     pass->lacks_port ? " (add :PORT if not 80 or 443)" : "",
                     pass->blocked_more ? "; more hosts were blocked too" : "");
    g_clear_pointer(&pass->blocked, g_strfreev);
    pass->blocked_more = pass->lacks_port = pass->had_company = false;
}

void gate_dismiss(struct gate *gate, struct pass *pass, GString *notes)
{
    gate_take_notes(pass, notes);
    g_queue_remove(&gate->passes, pass);
    pass_free(pass);
    close_unwanted_doors(gate);
}

static void detach(struct gate *gate)
{
    tunnels_close(&gate->tunnels);
    while (gate->doors.head)
        close_door(gate->doors.head->data);
    fd_close(&gate->socket_source);
}

bool gate_attach(struct gate *gate, int socket_source, GError **error)
{
    detach(gate);
    gate->socket_source = socket_source;
    guint32 address = ntohl(inet_addr(GATE_ADDRESS));
    return (open_door(gate, DOOR_DNS, GATE_ADDRESS, DNS_PORT, address) &&
            open_door(gate, DOOR_PROXY, GATE_ADDRESS, PROXY_PORT, address)) ||
           fail_errno(error, ERROR_NO_SANDBOX, "cannot listen in the jail's network");
}

struct gate *gate_new(void)
{
    struct gate *gate = g_new(struct gate, 1);
    *gate = (struct gate){
        -1, .tunnels = {.on_refused = on_refused, .on_unreachable = on_unreachable, .user = gate}};
    return gate;
}

void gate_free(struct gate *gate)
{
    detach(gate);
    g_queue_clear_full(&gate->passes, pass_free);
    g_strfreev(gate->configured);
    g_strfreev(gate->published);
    g_strfreev(gate->tunnels.allowed);
    g_free(gate);
}
