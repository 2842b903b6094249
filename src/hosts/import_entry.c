#include "hosts/import_entry.h"

#include "hosts/settings.h"

enum {
    /* Of an upstream's timeoutMs. */
    DEFAULT_TIMEOUT_MS = 2 * 60 * 1000,
    MAX_TIMEOUT_MS = 24 * 60 * 60 * 1000,
};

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
    yyjson_mut_val *program =
        yyjson_is_arr(command)
            ? yyjson_mut_arr_remove_first(args)
            : translate_text(translation, settings_either(holder, "path", "command"));
    if (!program)
        return NULL;

    yyjson_mut_val *env =
        translate_pairs(translation, settings_either(holder, "env", "environment"));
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
    yyjson_val *url =
        settings_either(entry, "httpUrl", "serverUrl") ?: yyjson_obj_get(entry, "url");
    if (!yyjson_is_str(url))
        return NULL;
    const char *type = yyjson_get_str(settings_either(entry, "type", "transport"));
    bool is_sse = type ? g_str_equal(type, "sse")
                       : translation->host->is_bare_url_sse && url == yyjson_obj_get(entry, "url");

    yyjson_mut_val *headers =
        translate_pairs(translation, settings_either(entry, "headers", "http_headers"));
    json_each_member(name, variable, yyjson_obj_get(entry, "env_http_headers"))
        add_reference(doc, headers, name, "", yyjson_get_str(variable));
    add_reference(
        doc, headers, "Authorization", "Bearer ",
        yyjson_get_str(settings_either(entry, "bearer_token_env_var", "bearerTokenEnvVar")));
    yyjson_val *oauth = settings_either(entry, "oauth", "auth");
    yyjson_mut_val *client = json_build(
        doc, "{clientId: %m, clientSecret: %m}",
        translate_text(translation, settings_either(oauth, "clientId", "CLIENT_ID")),
        translate_text(translation, settings_either(oauth, "clientSecret", "CLIENT_SECRET")));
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

yyjson_doc *import_entry_translate(struct host_scope scope, const char *only_in, yyjson_val *entry)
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
