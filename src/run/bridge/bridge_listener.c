#include "run/bridge/bridge_listener.h"

#include "platform/listener.h"
#include "base/text.h"
#include "platform/fd.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    KEY_LENGTH = 32,
    MAX_VISITORS = 256,
};

struct bridge_listener {
    struct sockaddr_un name;
    int fd;
    struct listener listener;
    GHashTable *keys; /* to struct keyholder */
    GQueue visitors;
};

struct keyholder {
    bridge_listener_fn *on_connected;
    void *user;
};

/* A connection that has yet to show its key. */
struct visitor {
    struct bridge_listener *bridge_listener;
    int fd;
    struct watch watch;
    char key[KEY_LENGTH + 1];
    size_t length;
};

/* Returns its descriptor. */
static int visitor_free(struct visitor *visitor)
{
    int fd = visitor->fd;
    g_queue_remove(&visitor->bridge_listener->visitors, visitor);
    watch_stop(&visitor->watch);
    g_free(visitor);
    return fd;
}

static void on_visitor_readable(void *data)
{
    struct visitor *visitor = data;
    ssize_t count = read(visitor->fd, visitor->key + visitor->length, KEY_LENGTH - visitor->length);
    visitor->length += MAX(count, 0);
    if ((count < 0 && errno == EAGAIN) || (count > 0 && visitor->length < KEY_LENGTH))
        return;

    const struct keyholder *holder =
        g_hash_table_lookup(visitor->bridge_listener->keys, visitor->key);
    int fd = visitor_free(visitor);
    if (holder)
        holder->on_connected(fd, holder->user);
    else
        close(fd);
}

static void on_connection(int fd, void *user)
{
    struct bridge_listener *bridge_listener = user;
    if (bridge_listener->visitors.length >= MAX_VISITORS)
        close(visitor_free(bridge_listener->visitors.head->data));
    struct visitor *visitor = g_new(struct visitor, 1);
    *visitor = (struct visitor){bridge_listener, fd};
    g_queue_push_tail(&bridge_listener->visitors, visitor);
    watch_start(&visitor->watch, fd, UV_READABLE, on_visitor_readable, visitor);
}

struct bridge_listener *bridge_listener_new(const char *folder, GError **error)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    g_snprintf(name.sun_path, sizeof name.sun_path, "%s/bridge", folder);
    auto_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&name, sizeof name) < 0 ||
        listen(fd, SOMAXCONN) < 0) {
        fail_errno(error, ERROR_FAILED, "cannot listen on %s", name.sun_path);
        return NULL;
    }

    struct bridge_listener *bridge_listener = g_new(struct bridge_listener, 1);
    *bridge_listener =
        (struct bridge_listener){name, fd_steal(&fd), {on_connection, bridge_listener}};
    bridge_listener->keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    listener_start(&bridge_listener->listener, bridge_listener->fd);
    return bridge_listener;
}

void bridge_listener_free(struct bridge_listener *bridge_listener)
{
    while (bridge_listener->visitors.head)
        close(visitor_free(bridge_listener->visitors.head->data));
    listener_stop(&bridge_listener->listener);
    fd_close(&bridge_listener->fd);
    g_hash_table_unref(bridge_listener->keys);
    g_free(bridge_listener);
}

const char *bridge_listener_path(const struct bridge_listener *bridge_listener)
{
    return bridge_listener->name.sun_path;
}

char *bridge_listener_issue_key(struct bridge_listener *bridge_listener,
                                bridge_listener_fn *on_connected, void *user)
{
    char *key = text_random_token();
    g_assert(strlen(key) == KEY_LENGTH);
    struct keyholder holder = {on_connected, user};
    g_hash_table_insert(bridge_listener->keys, key, g_memdup2(&holder, sizeof holder));
    return key;
}

void bridge_listener_revoke_key(struct bridge_listener *bridge_listener, const char *key)
{
    g_hash_table_remove(bridge_listener->keys, key);
}
