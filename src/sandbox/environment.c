#include "sandbox/environment.h"

#include "access/git.h"
#include "base/files.h"
#include "base/text.h"

#define GIT_SETTINGS "etc/gitconfig" /* in the shared folder */

/* clang-format off */
static const char *const harmless[] = {
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "LC_*", "CI",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
    "CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "LIBRARY_PATH",
    "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH", "G_SLICE", "?SAN_OPTIONS", "UBSAN_OPTIONS",
    "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYENV_ROOT", "PYENV_VERSION", "PYTHONPATH",
    "NODE_ENV", "NODE_PATH", "NODE_OPTIONS", "NVM_DIR", "NVM_BIN", "VOLTA_HOME", "PNPM_HOME",
    "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUSTFLAGS", "GOROOT", "GOFLAGS", "JAVA_HOME", "DOTNET_ROOT",
    "GEM_HOME", "GEM_PATH", "RBENV_ROOT", "RBENV_VERSION", "ASDF_DIR", "ASDF_DATA_DIR",
    "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
    NULL,
};
/* clang-format on */

/* Each would put a blocked host into the reply to a command that needs no network. */
static const char *const no_update_checks[] = {
    "npm_config_update_notifier=false",
    "PIP_DISABLE_PIP_VERSION_CHECK=1",
    NULL,
};

void environment_set(GStrv *env, const char *const *pairs)
{
    each_string(pair, pairs) {
        const char *equals = strchr(pair, '=');
        if (equals) {
            g_autofree char *name = g_strndup(pair, equals - pair);
            *env = g_environ_setenv(*env, name, equals + 1, TRUE);
        }
    }
}

GStrv environment_new(const struct config *config, bool is_confined, const char *shared_folder)
{
    const char *const *asked = (const char *const *)config->sandbox.env;
    g_auto(GStrv) secrets = config_secret_variables(config);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    g_auto(GStrv) ours = g_get_environ();
    each_string(pair, ours) {
        g_autofree char *name = g_strndup(pair, strcspn(pair, "="));
        if (!text_matches_any((const char *const *)secrets, name) &&
            (!is_confined || text_matches_any(harmless, name) || text_matches_any(asked, name)))
            g_strv_builder_add(kept, pair);
    }

    GStrv env = g_strv_builder_end(kept);
    environment_set(&env, is_confined ? no_update_checks : NULL);
    environment_set(&env, asked);
    g_autofree char *git_settings = g_build_filename(shared_folder, GIT_SETTINGS, NULL);
    if (is_confined)
        env = g_environ_setenv(env, "GIT_CONFIG_SYSTEM", git_settings, TRUE);
    g_autofree char *path =
        g_strconcat(shared_folder, "/bin" G_SEARCHPATH_SEPARATOR_S,
                    g_environ_getenv(env, "PATH") ?: "/usr/local/bin:/usr/bin:/bin", NULL);
    env = g_environ_setenv(env, "PATH", path, TRUE);
    return g_environ_setenv(env, "SLUICE_SANDBOX", is_confined ? "1" : "host", TRUE);
}

bool environment_install(const struct config *config, const struct project *project,
                         const char *shared_folder, GError **error)
{
    g_autofree char *path = g_build_filename(shared_folder, GIT_SETTINGS, NULL);
    g_autofree char *ignore_path = g_build_filename(shared_folder, "etc/gitignore", NULL);
    g_autofree char *ignored = NULL;
    g_auto(GStrv) writable = path_list_writable(project, &config->sandbox.paths);
    g_autofree char *settings =
        git_harmless_settings(project->root, writable, ignore_path, &ignored);
    return files_write_private(path, settings, strlen(settings), error) &&
           (!ignored || files_write_private(ignore_path, ignored, strlen(ignored), error));
}
