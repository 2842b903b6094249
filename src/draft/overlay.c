#include "draft/overlay.h"

#include "base/text.h"
#include "platform/folder.h"

#include <errno.h>

enum {
    MAX_ENTRIES = 1000000
};

struct overlay_listing {
    const struct overlay *layer;
    GPtrArray *entries;
    GError **error;
};

static bool stat_beneath(int folder, const char *path, struct file_info *info)
{
    auto_fd int fd = file_open_beneath(folder, path, FILE_NOFOLLOW);
    return fd >= 0 && file_stat_fd(fd, info);
}

static bool is_folder(int folder, const char *path)
{
    struct file_info info;
    return stat_beneath(folder, path, &info) && info.type == FILE_IS_FOLDER;
}

/* The paths of what is in a folder. */
static GStrv list_folder(struct overlay_listing *listing, int top, const char *path)
{
    auto_fd int folder = file_open_beneath(top, path, FILE_FOLDER);
    g_autoptr(GPtrArray) entries = folder < 0 ? NULL : folder_list(folder);
    if (!entries) {
        g_autofree char *shown = text_excerpt(path, 200);
        fail_errno(listing->error, ERROR_FAILED, "cannot list %s", shown);
        return NULL;
    }
    GStrv paths = g_new0(char *, entries->len + 1);
    for (guint i = 0; i < entries->len; i++)
        paths[i] = g_build_filename(path, ((struct folder_entry *)entries->pdata[i])->name, NULL);
    return paths;
}

static bool add_entry(struct overlay_listing *listing, const char *path,
                      enum overlay_entry_kind kind, bool was_folder, const char *removed_with)
{
    struct overlay_entry *entry = g_new(struct overlay_entry, 1);
    *entry = (struct overlay_entry){g_strdup(path), kind, was_folder, g_strdup(removed_with)};
    g_ptr_array_add(listing->entries, entry);
    return listing->entries->len <= MAX_ENTRIES ||
           fail(listing->error, ERROR_TOO_LARGE, "more than %d files were changed", MAX_ENTRIES);
}

/* Adds, as gone, all that the lower folder has under `path` and the upper has not. */
static bool add_removed(struct overlay_listing *listing, const char *path, const char *removed_with)
{
    if (!is_folder(listing->layer->lower, path))
        return true;
    g_auto(GStrv) children = list_folder(listing, listing->layer->lower, path);
    struct file_info info;
    each_string(child, children)
        if (!stat_beneath(listing->layer->upper, child, &info) &&
            (!add_entry(listing, child, ENTRY_GONE, is_folder(listing->layer->lower, child),
                        removed_with) ||
             !add_removed(listing, child, removed_with)))
            return false;
    return children;
}

static bool is_opaque(int upper, const char *path)
{
    auto_fd int fd = file_open_beneath(upper, path, FILE_READ | FILE_FOLDER);
    return folder_is_opaque(fd);
}

enum overlay_cover overlay_cover(int upper, const char *path)
{
    bool hides_lower = false;
    for (const char *end = strchrnul(path, '/');; end = strchrnul(end + 1, '/')) {
        g_autofree char *start = g_strndup(path, end - path);
        struct file_info info;
        if (!stat_beneath(upper, start, &info))
            return hides_lower ? COVER_GONE : COVER_NONE;
        if (info.type != FILE_IS_FOLDER && info.type != FILE_IS_REGULAR)
            return info.type == FILE_IS_WHITEOUT ? COVER_GONE : COVER_OTHER;
        if (!*end)
            return COVER_FILE;
        hides_lower |= info.type == FILE_IS_REGULAR || is_opaque(upper, start);
    }
}

static bool add_upper(struct overlay_listing *listing, const char *path, const char *removed_with)
{
    const struct overlay *layer = listing->layer;
    struct file_info info;
    if (!stat_beneath(layer->upper, path, &info))
        return errno == ENOENT ||
               fail_errno(listing->error, ERROR_FAILED, "cannot read %.200s", path);

    if (info.type != FILE_IS_FOLDER) {
        bool is_gone = info.type == FILE_IS_WHITEOUT;
        return add_entry(listing, path, is_gone ? ENTRY_GONE : ENTRY_FILE,
                         is_gone && is_folder(layer->lower, path), NULL) &&
               add_removed(listing, path, removed_with ?: path);
    }

    g_auto(GStrv) children = list_folder(listing, layer->upper, path);
    if (!children ||
        (*path &&
         !add_entry(listing, path, *children ? ENTRY_FOLDER : ENTRY_EMPTY_FOLDER, true, NULL)))
        return false;
    if (!removed_with && is_opaque(layer->upper, path))
        removed_with = path;
    if (removed_with && !add_removed(listing, path, removed_with))
        return false;
    each_string(child, children)
        if (!add_upper(listing, child, removed_with))
            return false;
    return true;
}

static void entry_free(void *data)
{
    struct overlay_entry *entry = data;
    g_free(entry->path);
    g_free(entry->removed_with);
    g_free(entry);
}

GPtrArray *overlay_list(const struct overlay *layer, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(entry_free);
    return add_upper(&(struct overlay_listing){layer, entries, error}, "", NULL)
               ? g_steal_pointer(&entries)
               : NULL;
}

static char *fingerprint_file(int folder, const char *path, guint mode)
{
    auto_fd int fd = file_open_beneath(folder, path, FILE_READ);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    guchar block[32 << 10];
    gssize count;
    gint64 offset = 0;
    do {
        count = fd_read_at(fd, block, sizeof block, offset);
        g_checksum_update(digest, block, MAX(count, 0));
        offset += count;
    } while (count == sizeof block);
    return count < 0 ? NULL
                     : g_strdup_printf("file %o %s", mode & 0777, g_checksum_get_string(digest));
}

char *overlay_fingerprint(int folder, const char *path)
{
    auto_fd int fd = file_open_beneath(folder, path, FILE_NOFOLLOW);
    struct file_info info;
    if (fd < 0 || !file_stat_fd(fd, &info))
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? g_strdup(OVERLAY_NOTHING)
                                                                     : NULL;
    if (info.type == FILE_IS_FOLDER)
        return g_strdup(OVERLAY_FOLDER);
    if (info.type == FILE_IS_REGULAR)
        return fingerprint_file(folder, path, info.mode);

    g_autofree char *target = file_read_link(fd);
    g_autofree char *escaped = target ? g_strescape(target, NULL) : NULL;
    return escaped ? g_strconcat("link ", escaped, NULL) : NULL;
}

bool overlay_is_file(const char *fingerprint)
{
    return g_str_has_prefix(fingerprint, "file ");
}

guint overlay_file_mode(const char *fingerprint)
{
    return g_ascii_strtoull(fingerprint + strlen("file "), NULL, 8) & 0777;
}

const char *overlay_file_digest(const char *fingerprint)
{
    return strrchr(fingerprint, ' ') + 1;
}

char *overlay_link_target(const char *fingerprint)
{
    return g_strcompress(fingerprint + strlen("link "));
}

gint64 overlay_changed_us(int folder, const char *path)
{
    struct file_info info;
    return stat_beneath(folder, path, &info) ? info.changed_ns / 1000 : 0;
}
