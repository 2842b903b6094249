#include "access/tree_walk.h"

#include "access/gitignore.h"
#include "base/files.h"
#include "platform/fd.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    MAX_DEPTH = 128
};

struct walker {
    const struct tree_walk *walk;
    struct gitignore *ignore;
    GString *path;
    size_t folder_length; /* the bytes of `path` that come before a relative path */
    size_t root_length;   /* and before one that the rules speak of */
    int depth;
};

struct folder_listing {
    struct dirent **entries;
    int count;
};

static bool visit_folder(struct walker *walker, int fd, struct folder_listing listing,
                         GError **error);

static int is_listed(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return !g_str_equal(name, ".") && !g_str_equal(name, "..") && !g_str_equal(name, ".git");
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool list_folder(int fd, struct folder_listing *listing)
{
    listing->count = scandirat(fd, ".", &listing->entries, is_listed, compare_names);
    return listing->count >= 0;
}

static int type_of(int folder_fd, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type == DT_UNKNOWN &&
        fstatat(folder_fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return IFTODT(status.st_mode);
    return entry->d_type;
}

static bool skip(const struct tree_walk *walk, const struct tree_walk_entry *entry,
                 enum walk_skip why)
{
    if (walk->on_skip)
        walk->on_skip(entry, why, walk->user);
    return true;
}

static bool visit(struct walker *walker, int folder_fd, const struct dirent *found, GError **error)
{
    const struct tree_walk *walk = walker->walk;
    int type = type_of(folder_fd, found);
    const char *path = walker->path->str;
    struct tree_walk_entry entry = {path, path + walker->folder_length, folder_fd, found->d_name,
                                    type == DT_DIR};

    if (gitignore_matches(walker->ignore, path + walker->root_length, entry.is_folder))
        return skip(walk, &entry, WALK_IGNORED);
    if (walk->allows && !walk->allows(&entry, walk->user))
        return skip(walk, &entry, WALK_REFUSED);
    if (type == DT_REG)
        return walk->on_file(&entry, walk->user, error);
    if (!entry.is_folder)
        return skip(walk, &entry, WALK_SPECIAL);

    struct folder_listing listing;
    auto_fd int fd = openat(folder_fd, entry.name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || walker->depth > MAX_DEPTH || !list_folder(fd, &listing))
        return skip(walk, &entry, WALK_UNREADABLE);
    return visit_folder(walker, fd, listing, error);
}

/* Takes the listing. */
static bool visit_folder(struct walker *walker, int fd, struct folder_listing listing,
                         GError **error)
{
    size_t length = walker->path->len;
    size_t rule_count = gitignore_count(walker->ignore);
    if (!walker->walk->keeps_ignored)
        gitignore_add_file(walker->ignore, walker->path->str + MIN(walker->root_length, length), fd,
                           ".gitignore");

    bool ok = true;
    walker->depth++;
    for (int i = 0; i < listing.count; i++) {
        g_string_append_c(g_string_truncate(walker->path, length), '/');
        g_string_append(walker->path, listing.entries[i]->d_name);
        ok = ok && cancel_check(walker->walk->cancel, error) &&
             visit(walker, fd, listing.entries[i], error);
        free(listing.entries[i]);
    }
    walker->depth--;
    free(listing.entries);
    gitignore_truncate(walker->ignore, rule_count);
    return ok;
}

static void add_rules_from_above(struct walker *walker)
{
    const char *root = walker->walk->root, *folder = walker->path->str;
    g_autofree char *exclude = g_build_filename(root, ".git/info/exclude", NULL);
    gitignore_add_file(walker->ignore, "", AT_FDCWD, exclude);

    walker->root_length = g_str_equal(root, "/") ? 1 : strlen(root) + 1;
    for (const char *end = folder + walker->root_length - 1; (end = strchr(end, '/')); end++) {
        g_autofree char *above = g_strndup(folder, end - folder);
        g_autofree char *file = g_strconcat(above, "/.gitignore", NULL);
        gitignore_add_file(walker->ignore, above + MIN(walker->root_length, strlen(above)),
                           AT_FDCWD, file);
    }
}

bool tree_walk_run(const struct tree_walk *walk, GError **error)
{
    struct folder_listing listing;
    if (!list_folder(walk->folder_fd, &listing))
        return fail_errno(error, ERROR_FAILED, "cannot read the folder %s", walk->folder);

    g_autoptr(Gitignore) ignore = gitignore_new();
    g_autoptr(GString) path = g_string_new(g_str_equal(walk->folder, "/") ? "" : walk->folder);
    struct walker walker = {walk, ignore, path, path->len + 1, path->len + 1};
    if (!walk->keeps_ignored && walk->root && files_is_within(walk->folder, walk->root))
        add_rules_from_above(&walker);
    return visit_folder(&walker, walk->folder_fd, listing, error);
}
