#include "hosts/presence.h"

#include "base/fd.h"
#include "base/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_ANCESTORS = 64,
    MAX_LIST_BYTES = 4 << 20
};

struct process_status {
    char name[16];
    int parent; /* 0 if the process is gone */
};

static struct process_status read_status(int pid)
{
    struct process_status status = {0};
    char path[32], line[128] = "";
    g_snprintf(path, sizeof path, "/proc/%d/stat", pid);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    char *close = fd >= 0 && read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    if (close) {
        *close = '\0';
        g_strlcpy(status.name, strchr(line, '(') + 1, sizeof status.name);
        status.parent = (int)strtol(close + strlen(") S "), NULL, 10);
    }
    return status;
}

/* From a file of NUL-terminated strings: the rest of the first that starts with `prefix`. */
static char *find_string(int pid, const char *file, const char *prefix)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
    g_autoptr(GString) list = files_read(path, MAX_LIST_BYTES, NULL);
    for (size_t at = 0; list && at < list->len; at += strlen(list->str + at) + 1)
        if (g_str_has_prefix(list->str + at, prefix))
            return g_strdup(list->str + at + strlen(prefix));
    return NULL;
}

static bool is_our_server(int pid)
{
    g_autofree char *serve = find_string(pid, "cmdline", "serve");
    g_autofree char *home = serve ? find_string(pid, "environ", "HOME=") : NULL;
    return serve && !*serve && (!home || g_str_equal(home, g_get_home_dir()));
}

bool presence_has_server(bool counts_cousins)
{
    struct process_status own = read_status(getpid());
    g_autoptr(GHashTable) ancestors = g_hash_table_new(NULL, NULL);
    for (int pid = own.parent; pid > 0 && g_hash_table_size(ancestors) < MAX_ANCESTORS &&
                               g_hash_table_add(ancestors, GINT_TO_POINTER(pid));)
        pid = read_status(pid).parent;

    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GDir) entries = g_dir_open("/proc", 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_ascii_isdigit(*name))
            g_array_append_vals(pids, &(int){(int)strtol(name, NULL, 10)}, 1);

    /* The newest first, since the server is seldom far behind us. */
    for (guint i = pids->len; i-- > 0;) {
        int pid = g_array_index(pids, int, i);
        struct process_status status = read_status(pid);
        if (!g_str_equal(status.name, own.name))
            continue;
        int grandparent = counts_cousins ? read_status(status.parent).parent : 0;
        bool is_related =
            g_hash_table_contains(ancestors, GINT_TO_POINTER(status.parent)) ||
            (grandparent > 1 && g_hash_table_contains(ancestors, GINT_TO_POINTER(grandparent)));
        if (is_related && is_our_server(pid))
            return true;
    }
    return false;
}
