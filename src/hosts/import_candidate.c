#include "hosts/import_candidate.h"

#include "access/shell.h"
#include "base/text.h"

#define DISABLING_KEYS "disabledTools disabled_tools excludeTools"

enum {
    /* Of an upstream's timeoutMs. */
    DEFAULT_TIMEOUT_MS = 2 * 60 * 1000,
    MAX_TIMEOUT_MS = 24 * 60 * 60 * 1000,
};

/* Translating an entry. */

struct translation {
    const struct host *host;
    yyjson_mut_doc *doc;
    bool needs_project; /* it names a relative path, and hosts start servers in the project */
};

/* A scalar as a string, with the host's way of naming variables changed to ours. */
static yyjson_mut_val *translate_text(const struct translation *translation, yyjson_val *value)
{
    if (!value || yyjson_is_null(value))
        return NULL;
    g_autofree char *text =
        yyjson_is_str(value) ? g_strdup(yyjson_get_str(value)) : json_write(value);
    g_autoptr(GRegex) reference = g_regex_new(
        translation->host->expands_bare_dollar ? "\\$([A-Za-z_]\\w*)" : "\\$?\\{env:(\\w+)\\}", 0,
        0, NULL);
    g_autofree char *ours = g_regex_replace(reference, text, -1, 0, "${\\1}", 0, NULL);
    return yyjson_mut_strcpy(translation->doc, ours);
}

static yyjson_mut_val *translate_pairs(const struct translation *translation, yyjson_val *pairs)
{
    yyjson_mut_val *object = yyjson_mut_obj(translation->doc);
    json_each_member(name, value, pairs)
        json_add(translation->doc, object, "{%s: %m}", name, translate_text(translation, value));
    return object;
}

static void add_reference(yyjson_mut_doc *doc, yyjson_mut_val *pairs, const char *name,
                          const char *prefix, const char *variable)
{
    g_autofree char *reference = variable ? g_strdup_printf("%s${%s}", prefix, variable) : NULL;
    if (reference && !yyjson_mut_obj_get(pairs, name))
        json_add(doc, pairs, "{%s: %s}", name, reference);
}

static yyjson_mut_val *unless_empty(yyjson_mut_val *container)
{
    return yyjson_mut_get_len(container) ? container : NULL;
}

static yyjson_val *either(yyjson_val *object, const char *key, const char *other_key)
{
    return yyjson_obj_get(object, key) ?: yyjson_obj_get(object, other_key);
}

static bool is_relative(const char *word)
{
    return word && (g_str_equal(word, ".") || g_str_has_prefix(word, "./") ||
                    g_str_has_prefix(word, "../"));
}

/* A relative path as one from the project; ours would start at the configuration's folder. */
static yyjson_mut_val *from_project(yyjson_mut_doc *doc, yyjson_mut_val *path)
{
    const char *text = yyjson_mut_get_str(path);
    if (!text || strchr("/~$", *text))
        return path;
    g_autofree char *anchored = g_strconcat("${projectDir}/", text, NULL);
    return yyjson_mut_strcpy(doc, anchored);
}

static yyjson_mut_val *translate_program(struct translation *translation, yyjson_val *entry)
{
    yyjson_mut_doc *doc = translation->doc;
    yyjson_val *command = yyjson_obj_get(entry, "command");
    yyjson_val *holder = yyjson_is_obj(command) ? command : entry; /* Zed's old form */
    yyjson_mut_val *args = yyjson_mut_arr(doc);
    json_each_item(word, yyjson_is_arr(command) ? command : yyjson_obj_get(holder, "args")) {
        translation->needs_project |= is_relative(yyjson_get_str(word));
        yyjson_mut_arr_append(args, translate_text(translation, word));
    }
    yyjson_mut_val *program = yyjson_is_arr(command)
                                  ? yyjson_mut_arr_remove_first(args)
                                  : translate_text(translation, either(holder, "path", "command"));
    if (!program)
        return NULL;

    yyjson_mut_val *env = translate_pairs(translation, either(holder, "env", "environment"));
    json_each_item(name, yyjson_obj_get(entry, "env_vars"))
        if (yyjson_is_str(name) && g_getenv(yyjson_get_str(name)))
            add_reference(doc, env, yyjson_get_str(name), "", yyjson_get_str(name));
    yyjson_mut_val *cwd =
        from_project(doc, translate_text(translation, yyjson_obj_get(entry, "cwd")));
    return json_build(
        doc, "{command: %m, args: %m, env: %m, cwd: %m}",
        strchr(yyjson_mut_get_str(program), '/') ? from_project(doc, program) : program,
        unless_empty(args), unless_empty(env),
        cwd ?: yyjson_mut_strcpy(doc, translation->needs_project ? "${projectDir}" : NULL));
}

static yyjson_mut_val *translate_remote(const struct translation *translation, yyjson_val *entry)
{
    yyjson_mut_doc *doc = translation->doc;
    yyjson_val *url = either(entry, "httpUrl", "serverUrl") ?: yyjson_obj_get(entry, "url");
    if (!yyjson_is_str(url))
        return NULL;
    const char *type = yyjson_get_str(either(entry, "type", "transport"));
    bool is_sse = type ? g_str_equal(type, "sse")
                       : translation->host->is_bare_url_sse && url == yyjson_obj_get(entry, "url");

    yyjson_mut_val *headers =
        translate_pairs(translation, either(entry, "headers", "http_headers"));
    json_each_member(name, variable, yyjson_obj_get(entry, "env_http_headers"))
        add_reference(doc, headers, name, "", yyjson_get_str(variable));
    add_reference(doc, headers, "Authorization", "Bearer ",
                  yyjson_get_str(either(entry, "bearer_token_env_var", "bearerTokenEnvVar")));
    yyjson_val *oauth = either(entry, "oauth", "auth");
    yyjson_mut_val *client =
        json_build(doc, "{clientId: %m, clientSecret: %m}",
                   translate_text(translation, either(oauth, "clientId", "CLIENT_ID")),
                   translate_text(translation, either(oauth, "clientSecret", "CLIENT_SECRET")));
    return json_build(doc, "{type: %s, url: %m, headers: %m, oauth: %m}", is_sse ? "sse" : NULL,
                      translate_text(translation, url), unless_empty(headers),
                      unless_empty(client));
}

/* Of a call; 0 if the entry sets none. */
static gint64 timeout_ms(const struct host *host, yyjson_val *entry)
{
    double timeout = yyjson_get_num(yyjson_obj_get(entry, "timeout"));
    double ms = yyjson_get_num(yyjson_obj_get(entry, "toolTimeoutMs"))
                    ?: yyjson_get_num(yyjson_obj_get(entry, "tool_timeout_sec")) * 1000
                    ?: timeout * (host->counts_seconds ? 1000 : 1);
    return (gint64)CLAMP(ms, 0, MAX_TIMEOUT_MS);
}

static yyjson_doc *translate(struct host_scope scope, const char *only_in, yyjson_val *entry)
{
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    struct translation translation = {scope.host, doc, scope.project || only_in};
    yyjson_val *transport = yyjson_obj_get(entry, "transport");
    transport = yyjson_is_obj(transport) ? transport : entry;
    yyjson_mut_val *ours =
        translate_remote(&translation, transport) ?: translate_program(&translation, transport);
    if (ours && timeout_ms(scope.host, entry) > DEFAULT_TIMEOUT_MS)
        json_add(doc, ours, "{timeoutMs: %l}", timeout_ms(scope.host, entry));
    if (ours)
        json_add(doc, ours, "{onlyIn: %s}", only_in);
    return json_new("%m", ours);
}

bool import_candidate_is_served_by(const struct import_candidate *candidate, yyjson_val *entry)
{
    static const char *const keys[] = {"command", "args", "env", "cwd", "url", "headers", NULL};
    each_string(key, keys) {
        yyjson_val *mine = yyjson_obj_get(yyjson_doc_get_root(candidate->entry), key);
        yyjson_val *theirs = yyjson_obj_get(entry, key);
        if ((yyjson_get_len(mine) || yyjson_get_len(theirs)) && !yyjson_equals(mine, theirs))
            return false;
    }
    const char *only_in = json_string(entry, "onlyIn");
    return !json_flag(entry, "disabled") &&
           (!only_in || g_strcmp0(only_in, candidate->only_in) == 0);
}

/* Finding. */

static bool is_listed_in_settings(const struct import_candidate *candidate, const char *pointer)
{
    for (guint i = 0; i < candidate->settings->len; i++)
        if (settings_index(yyjson_doc_ptr_get(candidate->settings->pdata[i], pointer),
                           candidate->name) >= 0)
            return true;
    return false;
}

static const char *find_obstacle(const struct import_candidate *candidate)
{
    yyjson_val *entry = yyjson_doc_get_root(candidate->original);
    g_autofree char *text = json_write(entry);
    if (json_flag(entry, "disabled") || yyjson_is_false(yyjson_obj_get(entry, "enabled")) ||
        is_listed_in_settings(candidate, "/mcp/excluded") ||
        is_listed_in_settings(candidate, "/disabledMcpServers") ||
        (!candidate->only_in && is_listed_in_settings(candidate, "/disabledMcpjsonServers")))
        return "it is turned off";
    if (!candidate->entry)
        return "it has no command or URL of its own";
    if (strstr(text, "${input:") || strstr(text, "{file:") ||
        either(entry, "envFile", "headersHelper"))
        return "the host fills in part of it, from a prompt, a file or a command";
    return g_strcmp0(json_string(entry, "type"), "ws") == 0 ? "it speaks WebSocket" : NULL;
}

static void add_settings(GPtrArray *docs, struct changeset *changes, struct host_scope scope,
                         const char *pattern, const char *const *path)
{
    g_autofree char *name = host_scope_path(scope, pattern);
    struct edited_file *file = name ? changeset_file(changes, name, NULL) : NULL;
    if (file)
        g_ptr_array_add(docs, settings_get(file, path, NULL));
}

/* The JSON among the host's files. A project's servers are bound by the user's rules too. */
static GPtrArray *read_settings(struct changeset *changes, struct host_scope scope)
{
    GPtrArray *docs = g_ptr_array_new_with_free_func((GDestroyNotify)yyjson_doc_free);
    const struct host *host = scope.host;
    const struct host_scope scopes[] = {{host}, scope};
    for (int i = 0; i <= (scope.project != NULL); i++) {
        add_settings(docs, changes, scopes[i], host_scope_files(scopes[i])->servers,
                     JSONC_PATH(NULL));
        add_settings(docs, changes, scopes[i], host_scope_files(scopes[i])->hooks,
                     JSONC_PATH(NULL));
    }
    if (scope.project && host->has_private_servers) {
        add_settings(docs, changes, scope, ".claude/settings.local.json", JSONC_PATH(NULL));
        add_settings(docs, changes, scopes[0], host->user.servers,
                     JSONC_PATH("projects", scope.project->root));
    }
    return docs;
}

static void import_candidate_free(void *data)
{
    g_autofree struct import_candidate *candidate = data;
    g_free(candidate->path);
    g_free(candidate->name);
    g_free(candidate->only_in);
    g_free(candidate->upstream);
    g_free(candidate->obstacle);
    yyjson_doc_free(candidate->original);
    yyjson_doc_free(candidate->entry);
    g_ptr_array_unref(candidate->settings);
}

GPtrArray *import_candidates_new(void)
{
    return g_ptr_array_new_with_free_func(import_candidate_free);
}

/* `origin` has the scope, path, only_in and settings that they share, and perhaps an obstacle. */
static void add_candidates(GPtrArray *candidates, const struct import_candidate *origin,
                           yyjson_val *holder)
{
    json_each_member(name, entry, yyjson_obj_get(holder, origin->scope.host->servers_key)) {
        if (!yyjson_is_obj(entry) || install_is_our_entry(entry))
            continue;
        struct import_candidate *candidate = g_new(struct import_candidate, 1);
        *candidate = (struct import_candidate){
            .scope = origin->scope,
            .path = g_strdup(origin->path),
            .name = g_strdup(name),
            .only_in = g_strdup(origin->only_in),
            .original = json_copy(entry),
            .entry = translate(origin->scope, origin->only_in, entry),
            .settings = g_ptr_array_ref(origin->settings),
        };
        candidate->obstacle = g_strdup(origin->obstacle ?: find_obstacle(candidate));
        g_ptr_array_add(candidates, candidate);
    }
}

bool import_candidates_find(GPtrArray *candidates, struct host_scope scope,
                            const struct project *here, GError **error)
{
    g_autoptr(Changeset) changes = changeset_new();
    g_autofree char *path = host_scope_path(scope, host_scope_files(scope)->servers);
    if (!path)
        return true;
    struct edited_file *file = changeset_file(changes, path, error);
    g_autoptr(yyjson_doc) doc = file ? settings_get(file, JSONC_PATH(NULL), error) : NULL;
    if (!doc)
        return false;

    g_autoptr(GPtrArray) settings = read_settings(changes, scope);
    add_candidates(candidates, &(struct import_candidate){scope, path, .settings = settings},
                   yyjson_doc_get_root(doc));
    if (scope.project || !scope.host->has_private_servers)
        return true;

    g_autoptr(GPtrArray) local = read_settings(changes, (struct host_scope){scope.host, here});
    json_each_member(folder, holder, yyjson_doc_ptr_get(doc, "/projects")) {
        g_autofree char *obstacle =
            g_str_equal(folder, here->root) || g_str_equal(folder, here->folder)
                ? NULL
                : g_strdup_printf("it is only for %s; import from there", folder);
        struct import_candidate origin = {scope, path, .only_in = (char *)folder, .settings = local,
                                          .obstacle = obstacle};
        add_candidates(candidates, &origin, holder);
    }
    return true;
}

/* The host's rules about its tools. */

static bool names_tool(const char *rule, const char *server, const char *tool)
{
    static const char *const spellings[] = {"mcp__%s__%s", "mcp__%s", "mcp_%s_%s", "mcp:%s:%s",
                                            "%s__%s",      "%s_%s",   NULL};
    if (!rule || shell_is_one_of(rule, "* mcp__* mcp_*"))
        return false; /* the host holds our own tools to that */
    each_string(spelling, spellings) {
        g_autofree char *name = g_strdup_printf(spelling, server, tool);
        if (g_pattern_match_simple(rule, name))
            return true;
    }
    return false;
}

static enum tool_class class_of_verdict(yyjson_val *verdict)
{
    const char *word = yyjson_get_str(either(verdict, "default", "approval_mode") ?: verdict) ?: "";
    if (yyjson_is_false(verdict) || g_str_equal(word, "deny"))
        return CLASS_DENY;
    return shell_is_one_of(word, "ask confirm prompt") ? CLASS_ASK : CLASS_READ;
}

static enum tool_class rule_in_settings(yyjson_doc *settings, const char *server, const char *tool)
{
    static const struct {
        const char *pointer;
        enum tool_class class; /* of a list's items; an object's members each have a verdict */
    } places[] = {
        {"/permissions/deny", CLASS_DENY},
        {"/permissions/ask", CLASS_ASK},
        {"/tools/exclude", CLASS_DENY},
        {"/excludeTools", CLASS_DENY},
        {"/tools"},
        {"/permission"},
        {"/agent/tool_permissions/tools"},
    };
    enum tool_class strictest = CLASS_READ;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        yyjson_val *rules = yyjson_doc_ptr_get(settings, places[i].pointer);
        enum tool_class last = CLASS_READ;
        json_each_item(rule, rules)
            last = names_tool(yyjson_get_str(rule), server, tool) ? places[i].class : last;
        json_each_member(rule, verdict, rules)
            last = names_tool(rule, server, tool) ? class_of_verdict(verdict) : last;
        strictest = MAX(strictest, last);
    }
    return strictest;
}

GStrv import_candidate_disabled_tools(const struct import_candidate *candidate)
{
    GStrv tools = NULL;
    json_each_member(key, list, yyjson_doc_get_root(candidate->original))
        json_each_item(tool, shell_is_one_of(key, DISABLING_KEYS) ? list : NULL)
            if (yyjson_is_str(tool))
                text_list_take(&tools, g_strdup(yyjson_get_str(tool)));
    return tools;
}

enum tool_class import_candidate_rule_for(const struct import_candidate *candidate,
                                          const char *tool)
{
    enum tool_class class = CLASS_READ;
    json_each_member(key, value, yyjson_doc_get_root(candidate->original)) {
        bool is_listed = settings_index(value, tool) >= 0 || settings_index(value, "*") >= 0;
        if (is_listed ? shell_is_one_of(key, DISABLING_KEYS)
                      : yyjson_is_arr(value) &&
                            shell_is_one_of(key, "enabledTools enabled_tools includeTools tools"))
            return CLASS_DENY;
        if (g_str_equal(key, "tools"))
            class = class_of_verdict(yyjson_obj_get(value, tool));
    }
    for (guint i = 0; i < candidate->settings->len; i++) {
        enum tool_class ruled =
            rule_in_settings(candidate->settings->pdata[i], candidate->name, tool);
        class = MAX(class, ruled);
    }
    return class;
}
