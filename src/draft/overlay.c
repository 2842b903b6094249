#include "draft/overlay.h"

#include "access/path.h"
#include "base/text.h"
#include "platform/fd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    MAX_ENTRIES = 1000000
};

struct overlay_listing {
    const struct overlay *layer;
    GPtrArray *entries;
    GError **error;
};

static bool look(int folder, const char *path, struct stat *info)
{
    auto_fd int fd = path_open(folder, path, O_PATH | O_NOFOLLOW);
    return fd >= 0 && fstat(fd, info) == 0;
}

static bool is_folder(int folder, const char *path)
{
    struct stat info;
    return look(folder, path, &info) && S_ISDIR(info.st_mode);
}

static int is_child(const struct dirent *entry)
{
    return !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..");
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* The paths of what is in a folder. */
static GStrv list_folder(struct overlay_listing *listing, int top, const char *path)
{
    auto_fd int folder = path_open(top, path, O_PATH | O_DIRECTORY);
    g_autofree struct dirent **names = NULL;
    int count = folder < 0 ? -1 : scandirat(folder, ".", &names, is_child, compare_names);
    if (count < 0) {
        g_autofree char *shown = text_excerpt(path, 200);
        fail_errno(listing->error, ERROR_FAILED, "cannot list %s", shown);
        return NULL;
    }
    GStrv paths = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++) {
        paths[i] = g_build_filename(path, names[i]->d_name, NULL);
        free(names[i]);
    }
    return paths;
}

static bool add_entry(struct overlay_listing *listing, const char *path, enum layer_entry_kind kind,
                      bool was_folder, const char *removed_with)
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
    struct stat info;
    each_string(child, children)
        if (!look(listing->layer->upper, child, &info) &&
            (!add_entry(listing, child, ENTRY_GONE, is_folder(listing->layer->lower, child),
                        removed_with) ||
             !add_removed(listing, child, removed_with)))
            return false;
    return children;
}

/* A folder that was removed and made again, and so shows nothing of the one below. */
static bool is_opaque(int upper, const char *path)
{
    auto_fd int fd = path_open(upper, path, O_RDONLY | O_DIRECTORY);
    char value;
    return fgetxattr(fd, "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}

static bool is_whiteout(const struct stat *info)
{
    return S_ISCHR(info->st_mode) && info->st_rdev == 0;
}

enum overlay_cover overlay_cover(int upper, const char *path)
{
    bool hides_lower = false;
    for (const char *end = strchrnul(path, '/');; end = strchrnul(end + 1, '/')) {
        g_autofree char *start = g_strndup(path, end - path);
        struct stat info;
        if (!look(upper, start, &info))
            return hides_lower ? COVER_GONE : COVER_NONE;
        if (!S_ISDIR(info.st_mode) && !S_ISREG(info.st_mode))
            return is_whiteout(&info) ? COVER_GONE : COVER_OTHER;
        if (!*end)
            return COVER_FILE;
        hides_lower |= S_ISREG(info.st_mode) || is_opaque(upper, start);
    }
}

static bool add_upper(struct overlay_listing *listing, const char *path, const char *removed_with)
{
    const struct overlay *layer = listing->layer;
    struct stat info;
    if (!look(layer->upper, path, &info))
        return errno == ENOENT ||
               fail_errno(listing->error, ERROR_FAILED, "cannot read %.200s", path);

    if (!S_ISDIR(info.st_mode)) {
        bool is_gone = is_whiteout(&info);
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

static char *fingerprint_file(int folder, const char *path, mode_t mode)
{
    auto_fd int fd = path_open(folder, path, O_RDONLY | O_NONBLOCK);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    guchar block[32 << 10];
    ssize_t count;
    while ((count = read(fd, block, sizeof block)) > 0)
        g_checksum_update(digest, block, count);
    return count < 0
               ? NULL
               : g_strdup_printf("file %o %s", mode & ACCESSPERMS, g_checksum_get_string(digest));
}

char *overlay_fingerprint(int folder, const char *path)
{
    auto_fd int fd = path_open(folder, path, O_PATH | O_NOFOLLOW);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? g_strdup(LAYER_NOTHING)
                                                                     : NULL;
    if (S_ISDIR(info.st_mode))
        return g_strdup(LAYER_FOLDER);
    if (S_ISREG(info.st_mode))
        return fingerprint_file(folder, path, info.st_mode);

    char target[PATH_MAX] = "";
    if (readlinkat(fd, "", target, sizeof target - 1) < 0)
        return NULL;
    g_autofree char *escaped = g_strescape(target, NULL);
    return g_strconcat("link ", escaped, NULL);
}

bool overlay_is_file(const char *fingerprint)
{
    return g_str_has_prefix(fingerprint, "file ");
}

mode_t overlay_file_mode(const char *fingerprint)
{
    return g_ascii_strtoull(fingerprint + strlen("file "), NULL, 8) & ACCESSPERMS;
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
    struct stat info;
    return look(folder, path, &info)
               ? info.st_ctim.tv_sec * G_USEC_PER_SEC + info.st_ctim.tv_nsec / 1000
               : 0;
}
