#include "access/git.h"

#include "access/path_rules.h"
#include "access/utility.h"
#include "base/files.h"
#include "base/text.h"
#include "platform/file.h"
#include "platform/path.h"

enum {
    MAX_FILE_BYTES = 1 << 20
};

#define GIT_CONFIG "git", "-C", "/", "config", "--no-includes", "-z"
#define HARMLESS_SETTINGS                                                                          \
    "^(user\\.(name|email)|core\\.(autocrlf|excludesfile)|safe\\.directory|init\\.defaultbranch)$"

static GString *read_small(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return files_read(path, MAX_FILE_BYTES, NULL);
}

/* The file-system monitor is the one program that the repository could have these commands run. */
static GString *ask_git(const char *folder, const char *question, int input)
{
    g_auto(GStrv) arguments = g_strsplit(question, " ", -1);
    g_auto(GStrv) argv =
        g_strdupv((char *[]){"git", "-c", "core.fsmonitor=false", "-C", (char *)folder, NULL});
    each_string(argument, arguments)
        text_list_take(&argv, g_strdup(argument));
    return utility_run(argv, &input, 1, NULL, NULL) ?: g_string_new(NULL);
}

static GString *ask_config(char **argv, int input, const char *root, char *const *writable)
{
    g_auto(GStrv) distrusted = g_strdupv((GStrv)writable);
    text_list_take(&distrusted, g_strdup(root));
    return utility_run_avoiding(distrusted, argv, &input, 1, NULL, NULL) ?: g_string_new(NULL);
}

static char *read_ignore_list(const char *path)
{
    bool is_in_home = g_str_has_prefix(path, "~/");
    g_autoptr(GString) list = read_small(is_in_home ? g_get_home_dir() : "/", path + is_in_home);
    return list ? g_strdup(list->str) : NULL;
}

static void append_setting(GString *settings, const char *key, const char *value)
{
    g_autoptr(GString) quoted = g_string_new(value);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "\"", "\\\"", 0);
    g_string_replace(quoted, "\n", "\\n", 0);
    const char *dot = strchr(key, '.');
    g_string_append_printf(settings, "[%.*s]\n\t%s = \"%s\"\n", (int)(dot - key), key, dot + 1,
                           quoted->str);
}

static bool has_user_settings(void)
{
    g_autofree char *in_home = g_build_filename(g_get_home_dir(), ".gitconfig", NULL);
    g_autofree char *in_config = g_build_filename(g_get_user_config_dir(), "git/config", NULL);
    return file_size(in_home) > 0 || file_size(in_config) > 0;
}

/* An included file may be one that a script can write, and would then name any file as the list. */
char *git_harmless_settings(const char *root, char *const *writable, const char *ignore_path,
                            char **ignore_list)
{
    if (!has_user_settings())
        return g_strdup("");
    GString *settings = g_string_new(NULL);
    char *argv[] = {GIT_CONFIG, "--get-regexp", HARMLESS_SETTINGS, NULL};
    g_autoptr(GString) found = ask_config(argv, -1, root, writable);
    for (char *entry = found->str; entry < found->str + found->len; entry += strlen(entry) + 1) {
        g_auto(GStrv) parts = g_strsplit(entry, "\n", 2);
        const char *key = parts[0], *value = parts[1] ?: "true";
        if (g_str_equal(key, "core.excludesfile")) {
            g_free(*ignore_list);
            *ignore_list = read_ignore_list(value);
        } else {
            append_setting(settings, key, value);
        }
    }
    if (*ignore_list)
        append_setting(settings, "core.excludesfile", ignore_path);
    return g_string_free(settings, FALSE);
}

static char *follow(const char *folder, char *pointer)
{
    g_autofree char *path = g_canonicalize_filename(g_strstrip(pointer), folder);
    return path_real(path);
}

char *git_named_repository(const char *folder)
{
    g_autoptr(GString) marker = read_small(folder, ".git");
    bool names_one = marker && g_str_has_prefix(marker->str, "gitdir:");
    return names_one ? follow(folder, marker->str + strlen("gitdir:")) : NULL;
}

/* Git gets the text, since a script may have chosen the path, and left a FIFO there. Every run in
 * a submodule asks, so the last answer is kept. */
static char *work_tree_in(const GString *settings, const char *root, char *const *writable)
{
    static GMutex mutex;
    static char *last_settings, *last_answer;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    if (!last_answer || !g_str_equal(settings->str, last_settings)) {
        auto_fd int input = fd_from_bytes(settings->str, strlen(settings->str));
        g_free(last_settings);
        g_free(last_answer);
        last_settings = g_strdup(settings->str);
        char *argv[] = {GIT_CONFIG, "--file", "-", "core.worktree", NULL};
        last_answer = g_string_free(ask_config(argv, input, root, writable), FALSE);
    }
    return *last_answer ? g_strdup(last_answer) : NULL;
}

char *git_outer_repository(const char *root, char *const *writable, const char *git_folder)
{
    g_autofree char *own_marker = g_build_filename(root, ".git", NULL);
    g_autofree char *parent = g_path_get_dirname(git_folder);
    g_autoptr(GString) back = read_small(git_folder, "gitdir");
    g_autofree char *named_marker = back ? follow(git_folder, back->str) : NULL;
    if (g_strcmp0(named_marker, own_marker) == 0 && g_str_equal(path_name(parent), "worktrees"))
        return g_path_get_dirname(parent);

    g_autoptr(GString) settings = read_small(git_folder, "config");
    g_autofree char *work_tree = settings ? work_tree_in(settings, root, writable) : NULL;
    g_autofree char *named_root = work_tree ? follow(git_folder, work_tree) : NULL;
    return g_strcmp0(named_root, root) == 0 ? g_strdup(git_folder) : NULL;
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

/* Git is not asked, because these must be protected also where it would give no answer: in a file
 * with a merge's conflict markers, or on a system that keeps git elsewhere. */
GStrv git_submodules(const char *root)
{
    g_autoptr(GString) file = read_small(root, ".gitmodules");
    g_auto(GStrv) lines = file ? g_strsplit(file->str, "\n", -1) : NULL;
    GStrv paths = NULL;
    each_string(line, lines) {
        g_auto(GStrv) sides = g_strsplit(line, "=", 2);
        if (sides[0] && sides[1] && g_ascii_strcasecmp(g_strstrip(sides[0]), "path") == 0)
            text_list_take(&paths, g_strdup(unquote(g_strchug(sides[1]))));
    }
    return paths;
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
