#include "proxy/net_proxy.h"

#include "base/listener.h"
#include "base/text.h"
#include "platform/fd.h"
#include "proxy/dns.h"
#include "proxy/tunnel.h"
#include "sandbox/socket_source.h"

#include <arpa/inet.h>
#include <errno.h>

/* A port that scripts cannot bind, and so cannot miss. */
#define PROXY_PORT 81
#define PROXY_URL "http://" GATE_ADDRESS ":" G_STRINGIFY(PROXY_PORT)
#define DIRECT_HOSTS "localhost,127.0.0.1,::1,0.0.0.0"

enum {
    DNS_PORT = 53,
    MAX_DOORS = 256,
    MAX_ARRIVALS = 64,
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
    struct pass *asker; /* who is told if it does not open; may be NULL */
    int fd;             /* -1 while its socket is on the way */
    struct listener listener;
    struct watch questions; /* in its place, for DNS */
};

/* A connection at a published door, which waits for a socket to carry it inside. */
struct arrival {
    struct gate *gate;
    int client;
    int port;
};

/* What DNS will say once the doors that it points to are open. */
struct answer {
    guint8 packet[DNS_PACKET_BYTES];
    size_t length; /* 0 if there is none */
    struct sockaddr_in asker;
};

struct pass {
    GStrv network;
    bool background;
    GStrv blocked; /* the entries that would allow it */
    bool blocked_more;
    bool lacks_port;  /* DNS does not say which one is wanted */
    bool had_company; /* so it may have been another run that asked */
    GString *notes;
    loop_fn *on_open; /* while it waits for doors */
    void *data;
};

struct gate {
    struct socket_source sockets;
    GQueue doors; /* oldest first */
    guint opening_doors;
    int door_fault; /* the errno of the last that did not open */
    struct timer opened;
    struct answer answer;
    GQueue passes;
    GStrv configured, published;
    guint names_given;
    struct tunnels tunnels;
};

static void on_question(void *data);
static void on_opened(void *data);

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

static struct door *dns_door(struct gate *gate)
{
    return find_door(gate, DOOR_DNS, GATE_ADDRESS, DNS_PORT);
}

static void on_inside_socket(int fd, void *user)
{
    g_autofree struct arrival *arrival = user;
    auto_fd int client = arrival->client;
    auto_fd int server = fd;
    struct sockaddr_in inside = socket_address(INADDR_LOOPBACK, arrival->port);
    if (server >= 0 &&
        (connect(server, (struct sockaddr *)&inside, sizeof inside) == 0 || errno == EINPROGRESS))
        tunnel_join(&arrival->gate->tunnels, fd_steal(&client), fd_steal(&server));
}

static void on_connection(int client, void *user)
{
    struct door *door = user;
    struct gate *gate = door->gate;
    if (door->kind != DOOR_PUBLISHED) {
        tunnel_open(&gate->tunnels, client, door->kind == DOOR_PROXY ? NULL : &door->to);
        return;
    }
    struct arrival *arrival = g_new(struct arrival, 1);
    *arrival = (struct arrival){gate, client, door->to.port};
    if (!socket_source_request(&gate->sockets, SOCK_STREAM, on_inside_socket, arrival))
        on_inside_socket(-1, arrival);
}

static bool is_crowded(void *user)
{
    const struct door *door = user;
    return door->kind == DOOR_PUBLISHED && door->gate->sockets.requests.length >= MAX_ARRIVALS;
}

static void end_opening(struct gate *gate)
{
    if (--gate->opening_doors == 0)
        timer_start(&gate->opened, 0, on_opened, gate);
}

static void close_door(struct door *door)
{
    struct gate *gate = door->gate;
    if (door->fd < 0) {
        socket_source_forget(&gate->sockets, door);
        end_opening(gate);
    }
    g_queue_remove(&gate->doors, door);
    listener_stop(&door->listener);
    watch_stop(&door->questions);
    fd_close(&door->fd);
    g_free(door);
}

static void on_door_socket(int given, void *user)
{
    struct door *door = user;
    auto_fd int fd = given;
    struct sockaddr_in local = socket_address(door->address, door->to.port);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&local, sizeof local) < 0 ||
        (door->kind != DOOR_DNS && listen(fd, SOMAXCONN) < 0)) {
        door->gate->door_fault = errno;
        if (door->asker)
            text_append_line(door->asker->notes, "port %d does not lead %s the sandbox: %s",
                             door->to.port, door->kind == DOOR_PUBLISHED ? "into" : "out of",
                             g_strerror(errno));
        close_door(door);
        return;
    }
    door->fd = fd_steal(&fd);
    door->asker = NULL;
    door->listener = (struct listener){on_connection, door, is_crowded};
    if (door->kind == DOOR_DNS)
        watch_start(&door->questions, door->fd, UV_READABLE, on_question, door);
    else
        listener_start(&door->listener, door->fd);
    end_opening(door->gate);
}

static void open_door(struct gate *gate, enum door_kind kind, const char *host, int port,
                      guint32 address, struct pass *asker)
{
    if (find_door(gate, kind, host, port))
        return;
    struct door *door = g_new(struct door, 1);
    *door = (struct door){gate, kind, {.port = port}, address, asker, .fd = -1};
    g_strlcpy(door->to.host, host, sizeof door->to.host);
    g_queue_push_tail(&gate->doors, door);
    gate->opening_doors++;

    int type = kind == DOOR_DNS ? SOCK_DGRAM : SOCK_STREAM;
    if (kind == DOOR_PUBLISHED)
        on_door_socket(socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), door);
    else if (!socket_source_request(&gate->sockets, type, on_door_socket, door))
        on_door_socket(-1, door);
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
        open_door(gate, DOOR_NAME, name, 80, address, NULL);
        open_door(gate, DOOR_NAME, name, 443, address, NULL);
        if (rule.port)
            open_door(gate, DOOR_NAME, name, rule.port, address, NULL);
    }
    return is_allowed ? address : 0;
}

static void send_answer(struct door *door)
{
    struct answer *answer = &door->gate->answer;
    sendto(door->fd, answer->packet, answer->length, 0, (struct sockaddr *)&answer->asker,
           sizeof answer->asker);
    answer->length = 0;
    watch_start(&door->questions, door->fd, UV_READABLE, on_question, door);
}

static void on_question(void *data)
{
    struct door *door = data;
    struct gate *gate = door->gate;
    struct answer *answer = &gate->answer;
    ssize_t length =
        recvfrom(door->fd, answer->packet, sizeof answer->packet, 0,
                 (struct sockaddr *)&answer->asker, &(socklen_t){sizeof answer->asker});
    struct dns_question question;
    if (length < 0 || !dns_parse(answer->packet, length, &question))
        return;

    guint32 address = open_name(gate, question.name);
    struct netrule to;
    if (!address && question.wants_ipv4 && netrule_parse(question.name, &to, NULL))
        on_refused(&to, NULL, gate);
    answer->length = dns_answer(answer->packet, &question, address);
    if (gate->opening_doors > 0)
        watch_stop(&door->questions);
    else
        send_answer(door);
}

static struct pass *find_waiting_pass(const struct gate *gate)
{
    for (GList *at = gate->passes.head; at; at = at->next)
        if (((struct pass *)at->data)->on_open)
            return at->data;
    return NULL;
}

static void on_opened(void *data)
{
    struct gate *gate = data;
    if (gate->opening_doors > 0)
        return;
    if (gate->answer.length > 0)
        send_answer(dns_door(gate));
    for (struct pass *pass; (pass = find_waiting_pass(gate));)
        g_steal_pointer (&pass->on_open)(pass->data);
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
    open_door(gate, kind, "127.0.0.1", port, INADDR_LOOPBACK, pass);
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

    guint32 address = ntohl(inet_addr(GATE_ADDRESS));
    open_door(gate, DOOR_DNS, GATE_ADDRESS, DNS_PORT, address, NULL);
    open_door(gate, DOOR_PROXY, GATE_ADDRESS, PROXY_PORT, address, NULL);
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

bool gate_await(struct gate *gate, struct pass *pass, loop_fn *fn, void *data)
{
    pass->on_open = gate->opening_doors > 0 ? fn : NULL;
    pass->data = data;
    return pass->on_open;
}

bool gate_check(struct gate *gate, GError **error)
{
    return (dns_door(gate) && find_door(gate, DOOR_PROXY, GATE_ADDRESS, PROXY_PORT)) ||
           fail(error, ERROR_FAILED, "cannot listen in the jail's network: %s",
                g_strerror(gate->door_fault));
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
    gate->answer.length = 0;
    gate->door_fault = EPIPE;
    socket_source_close(&gate->sockets);
}

void gate_attach(struct gate *gate, int socket_source)
{
    detach(gate);
    socket_source_open(&gate->sockets, socket_source);
}

bool gate_is_attached(const struct gate *gate)
{
    return gate->sockets.lifeline >= 0;
}

struct gate *gate_new(void)
{
    struct gate *gate = g_new(struct gate, 1);
    *gate = (struct gate){
        {-1},
        .tunnels = {.on_refused = on_refused, .on_unreachable = on_unreachable, .user = gate}};
    return gate;
}

void gate_free(struct gate *gate)
{
    detach(gate);
    timer_stop(&gate->opened);
    g_queue_clear_full(&gate->passes, pass_free);
    g_strfreev(gate->configured);
    g_strfreev(gate->published);
    g_strfreev(gate->tunnels.allowed);
    g_free(gate);
}
