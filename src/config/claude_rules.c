#include "config/claude_rules.h"

#include "access/host_rule.h"
#include "access/path_pattern.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

enum {
    MAX_FILE_BYTES = 4 << 20
};

enum claude_verdict {
    DENY,
    ASK,
    ALLOW
};
static const char *const verdict_keys[] = {"deny", "ask", "allow"};

struct claude_rule {
    struct config *config;
    const struct project *project;
    const char *anchor; /* the folder that a pattern such as /src starts from */
    bool is_users;      /* rather than a repository's */
    enum claude_verdict verdict;
    const char *tool;
    const char *specifier; /* what is in its brackets; NULL if it is about the whole tool */
};

static char *folder_named_by(const char *variable, const char *usual)
{
    const char *folder = g_getenv(variable);
    folder = folder && *folder ? folder : usual;
    g_autofree char *path =
        *folder == '~' ? g_strconcat(g_get_home_dir(), "/.", folder + 1, NULL) : g_strdup(folder);
    return g_canonicalize_filename(path, NULL);
}

/* What an administrator has set. */
static void add_managed_files(GStrv *files)
{
    g_autofree char *folder = folder_named_by("SLUICE_CLAUDE_MANAGED", "/etc/claude-code");
    text_list_take(files, g_build_filename(folder, "managed-settings.json", NULL));
    g_autofree char *parts = g_build_filename(folder, "managed-settings.d", NULL);
    g_autoptr(GDir) entries = g_dir_open(parts, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (*name != '.' && g_str_has_suffix(name, ".json"))
            text_list_take(files, g_build_filename(parts, name, NULL));
}

/* The user's own file, then, if they use Claude Code, the managed ones. */
static GStrv users_files(void)
{
    GStrv files = NULL;
    g_autofree char *folder = folder_named_by("CLAUDE_CONFIG_DIR", "~/.claude");
    text_list_take(&files, g_build_filename(folder, "settings.json", NULL));
    if (g_file_test(folder, G_FILE_TEST_EXISTS))
        add_managed_files(&files);
    return files;
}

static void add_project_files(GStrv *files, const struct project *project)
{
    const char *folder = g_str_equal(project->folder, project->root) ? NULL : project->folder;
    const char *const starts[] = {project->root, folder, NULL};
    each_string(start, starts) {
        text_list_take(files, g_build_filename(start, ".claude/settings.json", NULL));
        text_list_take(files, g_build_filename(start, ".claude/settings.local.json", NULL));
    }
}

GStrv claude_rules_files(const struct project *project)
{
    GStrv files = users_files();
    add_project_files(&files, project);
    return files;
}

static char *under(const char *folder, const char *pattern)
{
    g_autofree char *start = path_pattern_quote(folder);
    return g_canonicalize_filename(pattern + strspn(pattern, "/"), start);
}

/* A rule's gitignore pattern as one over absolute paths. */
static char *path_pattern(const struct claude_rule *rule)
{
    g_autofree char *given = g_strdup(rule->specifier ?: "./**");
    if (g_str_has_suffix(given, "/**"))
        given[strlen(given) - 2] = '\0'; /* a folder's pattern covers what is in it */

    if (g_str_has_prefix(given, "//"))
        return under("/", given);
    if (g_str_has_prefix(given, "~/") || g_str_equal(given, "~"))
        return under(g_get_home_dir(), given + 1);
    if (*given == '/')
        return under(rule->anchor, given);
    const char *slash = strchr(given, '/');
    bool is_at_any_depth = (!slash || !slash[1]) && !g_str_equal(given, "./");
    g_autofree char *relative = g_strconcat(is_at_any_depth ? "**/" : "", given, NULL);
    return under(rule->is_users ? rule->project->folder : rule->anchor, relative);
}

/* Only the user's own rules widen the jail, and only by a place that they name outright. */
static void allow_reading(const struct claude_rule *rule)
{
    if (!rule->is_users || !rule->specifier || !strchr("/~", *rule->specifier))
        return;
    g_autofree char *path = path_pattern(rule);
    if (!path_pattern_is_wild(path) && !files_is_within(g_get_home_dir(), path) &&
        g_file_test(path, G_FILE_TEST_EXISTS))
        text_list_take(&rule->config->sandbox.paths.read, g_steal_pointer(&path));
}

static void apply_read(const struct claude_rule *rule)
{
    if (rule->verdict == ALLOW) {
        allow_reading(rule);
        return;
    }
    g_autofree char *pattern = path_pattern(rule);
    bool is_project =
        files_is_within(rule->project->folder, pattern); /* scripts must start there */
    text_list_take(&rule->config->sandbox.paths.hide,
                   is_project ? under(rule->project->folder, "*") : g_steal_pointer(&pattern));
}

static void apply_edit(const struct claude_rule *rule)
{
    text_list_take(&rule->config->sandbox.paths.read_only, path_pattern(rule));
}

static void apply_bash(const struct claude_rule *rule)
{
    /* Commands are matched as their words, without quotes and with one space between. */
    GString *words = g_string_new(NULL);
    for (const char *at = rule->specifier ?: "*"; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_unichar_isspace(g_utf8_get_char(at)) ? ' ' : g_utf8_get_char(at);
        if (!strchr("\"'", *at) && !(character == ' ' && g_str_has_suffix(words->str, " ")))
            g_string_append_unichar(words, character);
    }
    char *pattern = g_string_free(words, FALSE);
    if (g_str_has_suffix(pattern, ":*"))
        pattern[strlen(pattern) - 2] = ' ';
    text_list_take(&rule->config->refused_commands, pattern);
}

/* NULL if the specifier is not "domain:HOST". */
static const char *domain_in(const char *specifier)
{
    const char *domain = g_str_has_prefix(specifier, "domain:") ? strchr(specifier, ':') + 1 : NULL;
    return domain && host_rule_parse(domain, &(struct host_rule){0}, NULL) ? domain : NULL;
}

static void apply_fetch(const struct claude_rule *rule)
{
    text_list_take(&rule->config->refused_pages,
                   g_strchug(g_strdup(rule->specifier ? domain_in(rule->specifier) : "*")));
}

static void apply_mcp(const struct claude_rule *rule)
{
    g_auto(GStrv) parts = g_strsplit(rule->tool, "__", 3); /* mcp, the server, the tool */
    /* We cannot match arguments, so a person is shown them. */
    bool is_denied = rule->verdict == DENY && !rule->specifier;
    GStrv *list = is_denied ? &rule->config->policy.deny : &rule->config->policy.ask;

    for (guint i = 0; i < rule->config->upstreams->len; i++) {
        const struct upstream_config *upstream = rule->config->upstreams->pdata[i];
        g_autofree char *spelt = g_strdup(upstream->name);
        g_strcanon(spelt, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
        if (g_pattern_match_simple(parts[1], spelt))
            text_list_take(list, g_strconcat(upstream->name, ".", parts[2] ?: "*", NULL));
    }
}

static const struct tool_rule {
    const char *tool;
    void (*apply)(const struct claude_rule *rule);
} tool_rules[] = {
    {"Read", apply_read},      {"Edit", apply_edit}, {"Write", apply_edit},
    {"MultiEdit", apply_edit}, {"Bash", apply_bash}, {"WebFetch", apply_fetch},
    {"mcp__*", apply_mcp},
};

/* False if the rule is not well formed. */
static bool apply_rule(struct claude_rule rule, const char *text)
{
    g_autofree char *copy = g_strstrip(g_strdup(text));
    g_autofree char *tool = g_strchomp(g_strndup(copy, strcspn(copy, "(")));
    char *bracket = strchr(copy, '(');
    if (tool[strspn(tool, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.*")] ||
        (bracket && !g_str_has_suffix(copy, ")")))
        return false;
    if (bracket)
        copy[strlen(copy) - 1] = '\0';
    rule.tool = tool;
    rule.specifier = bracket ? g_strstrip(bracket + 1) : NULL;
    if (rule.specifier && *rule.specifier == '!')
        return false;
    if (rule.specifier && (!*rule.specifier || g_str_equal(rule.specifier, "*")))
        rule.specifier = NULL;
    if (rule.specifier && g_str_equal(tool, "WebFetch") && !domain_in(rule.specifier))
        return false;

    for (size_t i = 0; i < G_N_ELEMENTS(tool_rules); i++) {
        const struct tool_rule *known = &tool_rules[i];
        /* To ask about every use of a kind of tool is met by the host's asking about ours. */
        bool applies = rule.verdict == ALLOW ? known->apply == apply_read
                       : rule.verdict == ASK ? rule.specifier || (known->apply == apply_mcp &&
                                                                  !g_str_equal(tool, "mcp__*"))
                                             : true;
        if (applies && g_pattern_match_simple(known->tool, tool))
            known->apply(&rule);
    }
    return true;
}

static bool apply_file(struct claude_rule rule, const char *path, GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(GString) text =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? files_read(path, MAX_FILE_BYTES, &fault) : NULL;
    g_autoptr(yyjson_doc) doc = text ? json_parse_relaxed(text->str, text->len, &fault) : NULL;
    if (fault)
        return fail(error, ERROR_BAD_CONFIG,
                    "%s: %s. Its permission rules bind scripts, so mend it, or set "
                    "\"claudeRules\": false in Sluice's configuration",
                    path, fault->message);

    yyjson_val *permissions = json_last_member(yyjson_doc_get_root(doc), "permissions");
    for (rule.verdict = DENY; rule.verdict <= ALLOW; rule.verdict++) {
        json_each_item(item, json_last_member(permissions, verdict_keys[rule.verdict])) {
            if ((yyjson_is_str(item) && apply_rule(rule, yyjson_get_str(item))) ||
                rule.verdict == ALLOW)
                continue;
            g_autofree char *json = json_write(item);
            g_autofree char *shown = text_excerpt(json, 100);
            text_list_take(
                &rule.config->warnings,
                g_strdup_printf("the rule %s in %s is not understood, so scripts are not "
                                "held to it",
                                shown, path));
        }
    }
    return true;
}

bool claude_rules_apply(struct config *config, const struct project *project, GError **error)
{
    g_auto(GStrv) files = users_files();
    guint users_count = g_strv_length(files);
    add_project_files(&files, project);
    for (guint i = 0; files[i]; i++) {
        bool is_users = i < users_count, is_managed = is_users && i > 0;
        g_autofree char *anchor =
            is_managed ? g_strdup(project->folder)
                       : g_canonicalize_filename(is_users ? ".." : "../..", files[i]);
        if (!apply_file((struct claude_rule){config, project, anchor, is_users}, files[i], error))
            return false;
    }
    return true;
}
