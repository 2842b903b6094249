#include "run/bridge/bridge_client.h"

#include "platform/fd.h"
#include "run/bridge/bridge_protocol.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static const char unreachable[] =
    "cannot reach Sluice: this script's run has ended, or has too many processes calling at once";

bool bridge_client_is_inside(void)
{
    return g_getenv(BRIDGE_VARIABLE) != NULL;
}

/* The script's other processes share the descriptor, so each has it alone until it closes a copy.
 */
static int borrow_inherited(void)
{
    struct flock whole = {.l_type = F_WRLCK};
    return fcntl(BRIDGE_FD, F_SETLKW, &whole) < 0 ? -1 : dup(BRIDGE_FD);
}

static int dial(const char *address)
{
    size_t key_length = strcspn(address, ":");
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    g_strlcpy(name.sun_path, address + key_length + (address[key_length] == ':'),
              sizeof name.sun_path);

    auto_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool connected = fd >= 0 && connect(fd, (struct sockaddr *)&name, sizeof name) == 0 &&
                     fd_write_all(fd, address, key_length);
    return connected ? fd_steal(&fd) : -1;
}

/* Skips what an earlier user of a shared descriptor left unread. */
static yyjson_doc *read_reply(FILE *bridge, gint64 id)
{
    g_autofree char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, bridge)) > 0;) {
        g_autoptr(yyjson_doc) reply = json_parse(line, length, NULL);
        if (json_integer(yyjson_doc_get_root(reply), "id", 0) == id)
            return g_steal_pointer(&reply);
    }
    return NULL;
}

static GString *reply_text(yyjson_val *reply, GError **error)
{
    yyjson_val *fault = yyjson_obj_get(reply, "error");
    if (fault) {
        fail(error, error_code_named(json_string(fault, "code")), "%s",
             json_string(fault, "message"));
        return NULL;
    }
    yyjson_val *value = yyjson_obj_get(reply, "value");
    if (yyjson_is_str(value))
        return g_string_new_len(yyjson_get_str(value), yyjson_get_len(value));
    g_autofree char *json = json_write(value);
    return g_string_new(json);
}

static GString *ask(yyjson_mut_doc *doc, yyjson_mut_val *request, GError **error)
{
    gint64 id = g_random_int_range(1, G_MAXINT32);
    json_add(doc, request, "{id: %l}", id);
    g_autofree char *json = json_write_built(request);
    /* The first newline ends the key, or the half line of a process that was killed. */
    g_autofree char *line = g_strconcat("\n", json, "\n", NULL);

    const char *address = g_getenv(BRIDGE_VARIABLE);
    auto_fd int fd = g_str_equal(address, BRIDGE_INHERITED) ? borrow_inherited() : dial(address);
    if (fd < 0 || !fd_write_all(fd, line, strlen(line))) {
        fail_errno(error, ERROR_FAILED, "%s", unreachable);
        return NULL;
    }

    g_autoptr(FILE) bridge = fdopen(fd_steal(&fd), "r");
    g_autoptr(yyjson_doc) reply = read_reply(bridge, id);
    if (!reply) {
        fail(error, ERROR_FAILED, "%s", unreachable);
        return NULL;
    }
    return reply_text(yyjson_doc_get_root(reply), error);
}

GString *bridge_client_call(const char *tool, yyjson_val *arguments, bool stage, GError **error)
{
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    const char *op = stage ? "stage" : "call";
    return ask(doc, json_build(doc, "{op: %s, tool: %s, arguments: %v}", op, tool, arguments),
               error);
}

GString *bridge_client_find(const char *query, GError **error)
{
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    return ask(doc, json_build(doc, "{op: 'find', query: %s}", query), error);
}

GString *bridge_client_search(yyjson_val *arguments, GError **error)
{
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *request = yyjson_val_mut_copy(doc, arguments);
    json_add(doc, request, "{op: 'search'}");
    return ask(doc, request, error);
}
