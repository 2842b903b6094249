#include "access/pattern_index.h"

#include "access/path_pattern.h"
#include "base/files.h"
#include "base/text.h"
#include "platform/file.h"
#include "platform/folder_watch.h"

enum {
    MAX_SEARCHES = 32, /* those of settings that have since changed are dropped past this */
    MAX_PENDING_CHANGES = 100000,
};

struct kept_search {
    struct pattern_index *index;
    GStrv patterns;
    char *folder;
    guint64 identity;

    /* Sets of paths. `changed` holds those to look at again, as it always does the unreadable. */
    GHashTable *walked, *matches, *changed;
};

struct pattern_index {
    struct folder_watch *watch; /* NULL until it is needed */
    GPtrArray *searches;
    bool cannot_watch;
};

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Free only the array. */
static char **list_set(GHashTable *set)
{
    return (char **)g_hash_table_get_keys_as_array(set, NULL);
}

static void copy_path(void *path, void *value, void *list)
{
    g_ptr_array_add(list, g_strdup(path));
}

static void free_search(void *data)
{
    struct kept_search *search = data;
    g_strfreev(search->patterns);
    g_free(search->folder);
    g_hash_table_unref(search->walked);
    g_hash_table_unref(search->matches);
    g_hash_table_unref(search->changed);
    g_free(search);
}

struct pattern_index *pattern_index_new(void)
{
    struct pattern_index *index = g_new0(struct pattern_index, 1);
    index->searches = g_ptr_array_new_with_free_func(free_search);
    return index;
}

static void forget(struct pattern_index *index)
{
    g_clear_pointer(&index->watch, folder_watch_free);
    g_ptr_array_set_size(index->searches, 0);
}

void pattern_index_free(struct pattern_index *index)
{
    if (!index)
        return;
    forget(index);
    g_ptr_array_unref(index->searches);
    g_free(index);
}

static void on_sighting(enum path_pattern_sighting sighting, const char *path, void *user)
{
    struct kept_search *search = user;
    struct pattern_index *index = search->index;
    if (sighting == PATTERN_ENTERS && !index->cannot_watch)
        index->cannot_watch = !index->watch || !folder_watch_add(index->watch, path);
    g_hash_table_add(sighting == PATTERN_ENTERS  ? search->walked
                     : sighting == PATTERN_FINDS ? search->matches
                                                 : search->changed,
                     g_strdup(path));
}

/* Tells each search of the changes in the folders that it went into. */
static bool take_changes(struct pattern_index *index)
{
    g_autoptr(GHashTable) changes = new_set();
    if (!index->watch || !folder_watch_take(index->watch, changes))
        return false;
    g_autofree char **paths = list_set(changes);
    each_string(path, paths) {
        g_autofree char *folder = g_path_get_dirname(path);
        for (guint i = 0; i < index->searches->len; i++) {
            struct kept_search *search = index->searches->pdata[i];
            if (g_hash_table_contains(search->walked, folder))
                g_hash_table_add(search->changed, g_strdup(path));
            if (g_hash_table_size(search->changed) > MAX_PENDING_CHANGES)
                return false;
        }
    }
    return true;
}

static gboolean is_within(void *path, void *value, void *folder)
{
    return files_is_within(path, folder);
}

static void catch_up(struct kept_search *search)
{
    g_autoptr(GHashTable) changed = search->changed;
    search->changed = new_set();
    g_autofree char **paths = list_set(changed);
    each_string(old, paths) {
        g_hash_table_remove(search->matches, old);
        if (g_hash_table_remove(search->walked, old))
            g_hash_table_foreach_remove(search->matches, is_within, (char *)old);
    }
    each_string(path, paths)
        path_pattern_search(search->patterns, path, g_str_equal(path, search->folder), on_sighting,
                            search);
}

static struct kept_search *find_search(struct pattern_index *index, char *const *patterns,
                                       const char *folder)
{
    guint64 identity = file_identity(folder);
    for (guint i = 0; i < index->searches->len; i++) {
        struct kept_search *search = index->searches->pdata[i];
        if (search->identity == identity && g_str_equal(search->folder, folder) &&
            g_strv_equal((const char *const *)search->patterns, (const char *const *)patterns))
            return search;
    }
    struct kept_search *search = g_new(struct kept_search, 1);
    *search = (struct kept_search){
        index,     g_strdupv((GStrv)patterns), g_strdup(folder), identity, new_set(), new_set(),
        new_set(),
    };
    g_hash_table_add(search->changed, g_strdup(folder));
    g_ptr_array_add(index->searches, search);
    return search;
}

void pattern_index_find(struct pattern_index *index, char *const *patterns, const char *folder,
                        GPtrArray *found)
{
    if (index->cannot_watch || path_pattern_fit(patterns, folder) != PATTERN_MAY_FIT_BELOW) {
        path_pattern_find(patterns, folder, found);
        return;
    }
    if (index->searches->len > MAX_SEARCHES || !take_changes(index)) {
        forget(index);
        index->watch = folder_watch_new();
    }
    struct kept_search *search = find_search(index, patterns, folder);
    catch_up(search);
    g_hash_table_foreach(search->matches, copy_path, found);
    g_hash_table_foreach(search->changed, copy_path, found);
    if (index->cannot_watch)
        forget(index);
}
