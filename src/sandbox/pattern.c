#include "sandbox/pattern.h"

#include "base/glob.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

static const char *next_name(const char *path)
{
    const char *slash = strchrnul(path, '/');
    return *slash ? slash + 1 : slash;
}

/* A name also matches itself, since the project's own path may hold a bracket. */
static bool name_matches(const char *pattern, const char *path)
{
    size_t pattern_length = strchrnul(pattern, '/') - pattern, length = strchrnul(path, '/') - path;
    if (pattern_length == length && memcmp(pattern, path, length) == 0)
        return true;
    if (strcspn(pattern, "*?[\\/") == pattern_length)
        return false;
    g_autofree char *wanted = g_strndup(pattern, pattern_length), *name = g_strndup(path, length);
    return glob_matches(wanted, name);
}

/* On a mismatch, only the latest "**" need take one more folder. */
static enum pattern_fit fit(const char *pattern, const char *path)
{
    const char *retry_pattern = NULL, *retry_path = NULL;
    while (*pattern) {
        if (g_str_has_prefix(pattern, "**/") || g_str_equal(pattern, "**")) {
            retry_pattern = pattern = next_name(pattern);
            retry_path = path;
        } else if (!*path) {
            return PATTERN_MAY_FIT_BELOW;
        } else if (name_matches(pattern, path)) {
            pattern = next_name(pattern);
            path = next_name(path);
        } else if (retry_pattern) {
            pattern = retry_pattern;
            path = retry_path = next_name(retry_path);
        } else {
            return PATTERN_MISSES;
        }
    }
    return PATTERN_COVERS;
}

enum pattern_fit pattern_fit(char *const *patterns, const char *path)
{
    enum pattern_fit best = PATTERN_MISSES;
    each_string(pattern, patterns) {
        enum pattern_fit found = fit(next_name(pattern), next_name(path));
        best = MAX(best, found);
    }
    return best;
}

GStrv pattern_resolve(char *const *patterns)
{
    GStrv all = NULL;
    each_string(pattern, patterns) {
        text_list_take(&all, g_strdup(pattern));
        g_autofree char *start = g_strdup(pattern);
        g_autofree char *real = NULL;
        while (*start == '/' && !(real = realpath(start, NULL)))
            *strrchr(start, '/') = '\0';
        if (real && !g_str_equal(real, start))
            text_list_take(&all, g_build_filename(real, pattern + strlen(start), NULL));
    }
    return all;
}

static bool is_passed_over(char *const *patterns, const char *name)
{
    if (!g_str_equal(name, ".git") && !g_str_equal(name, "node_modules"))
        return false;
    each_string(pattern, patterns)
        if (strstr(pattern, name))
            return false;
    return true;
}

static void find_in(char *const *patterns, GString *path, GPtrArray *found)
{
    DIR *folder = opendir(path->str);
    if (!folder) {
        if (errno == EACCES)
            g_ptr_array_add(found, g_strdup(path->str));
        return;
    }
    size_t length = path->len;
    for (struct dirent *entry; (entry = readdir(folder)); g_string_truncate(path, length)) {
        if (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, ".."))
            continue;
        g_string_append(length > 1 ? g_string_append_c(path, '/') : path, entry->d_name);
        enum pattern_fit entry_fit = pattern_fit(patterns, path->str);
        if (entry_fit == PATTERN_COVERS)
            g_ptr_array_add(found, g_strdup(path->str));
        else if (entry_fit == PATTERN_MAY_FIT_BELOW && !is_passed_over(patterns, entry->d_name) &&
                 (entry->d_type == DT_DIR ||
                  (entry->d_type == DT_UNKNOWN && !g_file_test(path->str, G_FILE_TEST_IS_SYMLINK))))
            find_in(patterns, path, found);
    }
    closedir(folder);
}

void pattern_find(char *const *patterns, const char *folder, GPtrArray *found)
{
    enum pattern_fit folder_fit = pattern_fit(patterns, folder);
    if (folder_fit == PATTERN_COVERS) {
        g_ptr_array_add(found, g_strdup(folder));
    } else if (folder_fit == PATTERN_MAY_FIT_BELOW) {
        g_autoptr(GString) path = g_string_new(folder);
        find_in(patterns, path, found);
    }
}
