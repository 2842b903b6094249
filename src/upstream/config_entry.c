#include "upstream/config_entry.h"

#include "base/files.h"
#include "base/text.h"
#include "platform/path.h"

/* A program gets these and its own "env", so that it never sees another upstream's credentials. */
static const char *const inherited[] = {
    "HOME",
    "PATH",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_*",
    "XDG_*",
    "DISPLAY",
    "*_PROXY",
    "*_proxy",
    "WAYLAND_DISPLAY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "DOCKER_HOST",
    "JAVA_HOME",
    "REQUESTS_CA_BUNDLE",
    NULL,
};

/* Keeps the first failure, so that a run of expansions needs one test. */
struct expander {
    const struct upstream_config *entry;
    const struct project *project;
    GError *error;
};

static char *expand(struct expander *expander, const char *text)
{
    if (!text || expander->error)
        return NULL;
    return config_expand(text, expander->project, &expander->error);
}

char *config_entry_path(const struct upstream_config *entry, const char *path)
{
    if (g_str_equal(path, "~") || g_str_has_prefix(path, "~/"))
        return g_build_filename(g_get_home_dir(), path + 1, NULL);
    return g_canonicalize_filename(path, entry->folder);
}

static char *expand_path(struct expander *expander, const char *text)
{
    g_autofree char *path = expand(expander, text);
    return path ? config_entry_path(expander->entry, path) : NULL;
}

static GStrv expand_argv(struct expander *expander)
{
    const struct upstream_config *entry = expander->entry;
    char *program = expand(expander, entry->command);
    if (!program)
        return NULL;
    GStrv argv = NULL;
    text_list_take(&argv,
                   strchr(program, '/') ? config_entry_path(entry, program) : g_strdup(program));
    g_free(program);

    each_string(arg, entry->args) {
        bool is_path = !entry->cwd && (g_str_has_prefix(arg, "./") || g_str_has_prefix(arg, "../"));
        text_list_take(&argv, is_path ? expand_path(expander, arg) : expand(expander, arg));
    }
    return argv;
}

static GStrv expand_environment(struct expander *expander)
{
    GStrv env = g_new0(char *, 1);
    g_auto(GStrv) names = g_listenv();
    each_string(name, names)
        each_string(pattern, inherited)
            if (g_pattern_match_simple(pattern, name))
                env = g_environ_setenv(env, name, g_getenv(name), TRUE);

    each_string(pair, expander->entry->env) {
        g_autofree char *name = g_strndup(pair, strcspn(pair, "="));
        g_autofree char *value = expand(expander, pair + strlen(name) + 1);
        if (value)
            env = g_environ_setenv(env, name, value, TRUE);
    }
    return env;
}

/* Never the project by default: scripts can write there, and npx or python would load it. */
static char *starting_folder(struct expander *expander)
{
    const struct upstream_config *entry = expander->entry;
    if (entry->cwd)
        return expand_path(expander, entry->cwd);
    g_autofree char *folder = path_real(entry->folder);
    if (folder && !files_is_within(folder, expander->project->root))
        return g_steal_pointer(&folder);

    char *neutral = files_data_path("upstreams", NULL);
    files_make_folder(neutral, expander->error ? NULL : &expander->error);
    return neutral;
}

const struct mcp_endpoint *config_entry_endpoint(const struct upstream_config *entry,
                                                 const struct project *project, GError **error)
{
    struct expander expander = {entry, project};
    struct mcp_endpoint *endpoint = mcp_endpoint_new();
    endpoint->name = g_strdup(entry->name);
    endpoint->type = g_strdup(entry->type);
    if (entry->command) {
        endpoint->argv = expand_argv(&expander);
        endpoint->env = expand_environment(&expander);
        endpoint->cwd = starting_folder(&expander);
    }
    endpoint->url = expand(&expander, entry->url);
    each_string(pair, entry->headers)
        text_list_take(&endpoint->headers, expand(&expander, pair));
    endpoint->proxy = expand(&expander, entry->proxy);
    endpoint->ca_file = expand_path(&expander, entry->ca_file);
    endpoint->oauth.client_id = expand(&expander, entry->oauth.client_id);
    endpoint->oauth.client_secret = expand(&expander, entry->oauth.client_secret);
    endpoint->oauth.scope = expand(&expander, entry->oauth.scope);
    endpoint->oauth.grant = g_strdup(entry->oauth.grant);

    if (!expander.error)
        return endpoint;
    mcp_endpoint_unref(endpoint);
    g_propagate_prefixed_error(error, expander.error, "%s: ", entry->name);
    return NULL;
}
