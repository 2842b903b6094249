#include "store/store.h"

#include "platform/file.h"

#include <errno.h>

struct store_name store_name(gint64 id)
{
    struct store_name name;
    g_snprintf(name.text, sizeof name.text, "r%" G_GINT64_FORMAT, id);
    return name;
}

gint64 store_parse_id(const char *text)
{
    gint64 id = 0;
    if (text[0] == 'r' && text[1] >= '1' && text[1] <= '9')
        g_ascii_string_to_signed(text + 1, 10, 1, G_MAXINT64, &id, NULL);
    return id;
}

char *store_path(const struct store *store, gint64 id)
{
    return g_build_filename(store_folder(store), "sources", store_name(id).text, NULL);
}

int store_open(const struct store *store, gint64 id, GError **error)
{
    g_autofree char *path = store_path(store, id);
    int fd = file_open(path, FILE_READ);
    if (fd < 0 && errno == ENOENT)
        fail(error, ERROR_NOT_FOUND,
             "nothing is stored as %s; ctx_search({}) lists what is, and ./%s names a file",
             store_name(id).text, store_name(id).text);
    else if (fd < 0)
        fail_errno(error, ERROR_STORE_ERROR, "cannot read %s", store_name(id).text);
    return fd;
}
