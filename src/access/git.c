#include "access/git.h"

#include "access/path.h"
#include "base/files.h"
#include "base/text.h"
#include "platform/fd.h"
#include "platform/utility.h"

#include <stdlib.h>

enum {
    MAX_FILE_BYTES = 1 << 20
};

static const struct {
    const char *section, *key;
} harmless_settings[] = {
    {"user", "name"},      {"user", "email"},         {"core", "autocrlf"},
    {"safe", "directory"}, {"init", "defaultBranch"},
};

static GString *read_small(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return files_read(path, MAX_FILE_BYTES, NULL);
}

/* The values of a key, as they are written, in sections of that name with any subsection. */
static GStrv find_values(const GString *file, const char *section, const char *key)
{
    GStrv values = NULL;
    g_auto(GStrv) lines = g_strsplit(file ? file->str : "", "\n", -1);
    bool is_inside = false;
    for (char **line = lines; *line; line++) {
        char *text = g_strstrip(*line + text_bom_bytes(*line));
        char *equals = strchr(text, '=');
        if (*text == '[') {
            text[strcspn(text, " ]")] = '\0';
            is_inside = g_ascii_strcasecmp(text + 1, section) == 0;
        } else if (is_inside && equals) {
            *equals = '\0';
            if (g_ascii_strcasecmp(g_strchomp(text), key) == 0)
                text_list_take(&values, g_strdup(g_strchug(equals + 1)));
        }
    }
    return values;
}

/* What a value stands for, without its quotes, backslashes and comment. Works in place. */
static char *unquote(char *value)
{
    char *to = value, *end = value;
    bool is_quoted = false;
    for (const char *at = value; *at && (is_quoted || !strchr("#;", *at)); at++) {
        if (*at == '"') {
            is_quoted = !is_quoted;
            continue;
        }
        at += *at == '\\' && at[1];
        *to++ = *at;
        if (is_quoted || !g_ascii_isspace(*at))
            end = to;
    }
    *end = '\0';
    return value;
}

static char *read_ignore_list(const char *path)
{
    bool is_in_home = g_str_has_prefix(path, "~/");
    g_autoptr(GString) list = read_small(is_in_home ? g_get_home_dir() : "/", path + is_in_home);
    return list ? g_strdup(list->str) : NULL;
}

static void copy_harmless(GString *settings, char **ignore_list, const char *folder,
                          const char *name)
{
    g_autoptr(GString) file = read_small(folder, name);
    for (size_t i = 0; i < G_N_ELEMENTS(harmless_settings); i++) {
        const char *section = harmless_settings[i].section, *key = harmless_settings[i].key;
        g_auto(GStrv) values = find_values(file, section, key);
        each_string(value, values)
            g_string_append_printf(settings, "[%s]\n\t%s = %s\n", section, key, value);
    }
    g_auto(GStrv) paths = find_values(file, "core", "excludesFile");
    if (paths) {
        g_free(*ignore_list);
        *ignore_list = read_ignore_list(unquote(paths[g_strv_length(paths) - 1]));
    }
}

char *git_harmless_settings(const char *ignore_path, char **ignore_list)
{
    GString *settings = g_string_new(NULL);
    copy_harmless(settings, ignore_list, g_get_user_config_dir(), "git/config");
    copy_harmless(settings, ignore_list, g_get_home_dir(), ".gitconfig");
    if (*ignore_list)
        g_string_append_printf(settings, "[core]\n\texcludesFile = %s\n", ignore_path);
    return g_string_free(settings, FALSE);
}

static char *follow(const char *folder, char *pointer)
{
    g_autofree char *path = g_canonicalize_filename(g_strstrip(pointer), folder);
    return realpath(path, NULL);
}

char *git_named_repository(const char *folder)
{
    g_autoptr(GString) marker = read_small(folder, ".git");
    bool names_one = marker && g_str_has_prefix(marker->str, "gitdir:");
    return names_one ? follow(folder, marker->str + strlen("gitdir:")) : NULL;
}

char *git_outer_repository(const char *root, const char *git_folder)
{
    g_autofree char *own_marker = g_build_filename(root, ".git", NULL);
    g_autofree char *parent = g_path_get_dirname(git_folder);
    g_autoptr(GString) back = read_small(git_folder, "gitdir");
    g_autofree char *named_marker = back ? follow(git_folder, back->str) : NULL;
    if (g_strcmp0(named_marker, own_marker) == 0 && g_str_equal(path_name(parent), "worktrees"))
        return g_path_get_dirname(parent);

    g_autoptr(GString) settings = read_small(git_folder, "config");
    g_auto(GStrv) work_trees = find_values(settings, "core", "worktree");
    g_autofree char *named_root = work_trees ? follow(git_folder, unquote(work_trees[0])) : NULL;
    return g_strcmp0(named_root, root) == 0 ? g_strdup(git_folder) : NULL;
}

GStrv git_submodules(const char *root)
{
    g_autoptr(GString) file = read_small(root, ".gitmodules");
    GStrv paths = find_values(file, "submodule", "path");
    for (char **path = paths; path && *path; path++)
        unquote(*path);
    return paths;
}

/* The file-system monitor is the one program that the repository could have these commands run. */
static GString *ask_git(const char *folder, const char *question, int input)
{
    g_auto(GStrv) arguments = g_strsplit(question, " ", -1);
    g_auto(GStrv) argv =
        g_strdupv((char *[]){"git", "-c", "core.fsmonitor=false", "-C", (char *)folder, NULL});
    each_string(argument, arguments)
        text_list_take(&argv, g_strdup(argument));
    return utility_output(argv, &input, 1, NULL) ?: g_string_new(NULL);
}

GHashTable *git_ignored(const char *folder, const GPtrArray *paths)
{
    GHashTable *ignored = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (paths->len == 0)
        return ignored;

    /* "./" keeps a name that starts with a colon from being read as magic. */
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < paths->len; i++)
        g_string_append_c(g_string_append(g_string_append(list, "./"), paths->pdata[i]), '\0');
    auto_fd int input = fd_from_bytes(list->str, list->len);

    /* With the index, git would stop at the first path in a submodule; so tracked files, which no
     * pattern can make ignored, are asked for apart. */
    g_autoptr(GString) matched = ask_git(folder, "check-ignore --no-index --stdin -z", input);
    for (char *path = matched->str; path < matched->str + matched->len; path += strlen(path) + 1)
        g_hash_table_add(ignored, g_strdup(path + strlen("./")));
    if (matched->len == 0)
        return ignored;

    g_autoptr(GString) tracked = ask_git(folder, "ls-files -ci --exclude-standard -z", input);
    for (char *path = tracked->str; path < tracked->str + tracked->len; path += strlen(path) + 1)
        g_hash_table_remove(ignored, path);
    return ignored;
}
