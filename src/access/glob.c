#include "access/glob.h"

#include "platform/path.h"

enum {
    MAX_EXPANSIONS = 1024
};

/* The name after the one at `path`; NULL after the last. */
static const char *next_name(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

static bool is_any_folders(const char *pattern)
{
    return pattern && pattern[0] == '*' && pattern[1] == '*' && (!pattern[2] || pattern[2] == '/');
}

static bool name_matches(const char *pattern, const char *path)
{
    size_t pattern_length = strcspn(pattern, "/"), length = strcspn(path, "/");
    if (pattern_length == 0 || length == 0)
        return pattern_length == length;

    /* Matching is slow in a UTF-8 locale, and most names differ in a plain first or last byte. */
    char first = pattern[0], last = pattern[pattern_length - 1];
    if ((first != path[0] && !strchr("*?[\\", first)) ||
        (last != path[length - 1] && !strchr("*?]", last)))
        return false;
    g_autofree char *wanted = g_strndup(pattern, pattern_length), *name = g_strndup(path, length);
    return path_name_matches(wanted, name);
}

bool glob_matches(const char *pattern, const char *path)
{
    /* Only the latest two stars need ever take in more: what came before them has been matched. */
    const char *retry_pattern = NULL, *retry_path = NULL;
    while (path) {
        if (is_any_folders(pattern)) {
            retry_pattern = pattern = next_name(pattern);
            retry_path = path;
            if (!pattern)
                return true;
        } else if (pattern && name_matches(pattern, path)) {
            pattern = next_name(pattern);
            path = next_name(path);
        } else if (retry_pattern) {
            pattern = retry_pattern;
            path = retry_path = next_name(retry_path);
        } else {
            return false;
        }
    }
    return !pattern;
}

bool glob_reaches_into(const char *pattern, const char *folder)
{
    for (; pattern && folder; pattern = next_name(pattern), folder = next_name(folder)) {
        if (is_any_folders(pattern))
            return true;
        if (!name_matches(pattern, folder))
            return false;
    }
    return pattern;
}

/* Queues a pattern for each choice of the first braces that close. False if there are none. */
static bool expand_once(const char *pattern, GQueue *pending)
{
    const char *open = NULL, *close = NULL;
    for (const char *at = pattern; *at && !close; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '{')
            open = at;
        else if (*at == '}' && open)
            close = at;
    }
    for (const char *choice = open; close && choice < close;) {
        int length = strcspn(++choice, ",}");
        g_queue_push_tail(pending, g_strdup_printf("%.*s%.*s%s", (int)(open - pattern), pattern,
                                                   length, choice, close + 1));
        choice += length;
    }
    return close;
}

GStrv glob_expand_braces(const char *pattern)
{
    g_autoptr(GPtrArray) done = g_ptr_array_new_with_free_func(g_free);
    GQueue pending = G_QUEUE_INIT;
    g_queue_push_tail(&pending, g_strdup(pattern));
    for (int steps = 0; pending.length > 0; steps++) {
        if (steps > 2 * MAX_EXPANSIONS || done->len + pending.length > MAX_EXPANSIONS) {
            g_queue_clear_full(&pending, g_free);
            return NULL;
        }
        g_autofree char *next = g_queue_pop_head(&pending);
        if (!expand_once(next, &pending) &&
            !g_ptr_array_find_with_equal_func(done, next, g_str_equal, NULL))
            g_ptr_array_add(done, g_steal_pointer(&next));
    }
    g_ptr_array_add(done, NULL);
    return (GStrv)g_ptr_array_free(g_steal_pointer(&done), FALSE);
}
