#include "sandbox/linux/system_paths.h"

#include "access/git.h"
#include "access/path.h"
#include "access/path_pattern.h"
#include "base/files.h"
#include "base/text.h"
#include "proxy/net_proxy.h"

#include <unistd.h>

/* clang-format off */
static const char *const system_folders[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix", "/gnu",
    "/home/linuxbrew/.linuxbrew", "/sys/devices/system/cpu", NULL,
};

/* Not all of /etc: it holds the machine's keys and passwords, which root could read. */
static const char *const etc_names[] = {
    "alternatives", "ld.so.*", "localtime", "timezone", "locale.alias", "passwd", "group",
    "os-release", "debian_version", "services", "protocols", "mime.types", "terminfo", "fonts",
    "ca-certificates", "crypto-policies", "java*", "python3*", "perl", "php", "R", "mono", "texmf",
    NULL,
};
static const char *const etc_paths[] = {
    "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust",
    "/etc/pki/java", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
    "/etc/maven/m2.conf", "/etc/maven/logging", NULL,
};

static const char *const devices[] = {
    "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", NULL,
};

/* Under the home folder. Never a folder that also holds credentials, as .cargo does. */
static const char *const toolchains[] = {
    ".pyenv", ".nvm", ".rustup", ".cargo/bin", ".asdf", ".volta", ".rbenv", ".rvm", ".sdkman",
    ".bun/bin", ".deno/bin", ".ghcup", ".nix-profile", ".tool-versions", ".config/git/ignore",
    ".local/lib", ".local/pipx", ".local/share/pipx", ".local/share/uv/python",
    ".local/share/uv/tools", ".local/share/mise", ".local/share/fnm", NULL,
};

static const char *const toolchain_variables[] = {
    "PYENV_ROOT", "NVM_DIR", "VOLTA_HOME", "RUSTUP_HOME", "RBENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR",
    "GOROOT", "JAVA_HOME", "DOTNET_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
    NULL,
};

/* What the programs in PREFIX/bin look for in PREFIX. */
static const char *const prefix_parts[] = {
    "lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg", NULL,
};
/* clang-format on */

static const struct plan_step fixtures[] = {
    {STEP_SCRATCH, "/tmp", "tmp"},
    {STEP_SCRATCH, "/var/tmp", "var-tmp"},
    {STEP_SCRATCH, "/dev/shm", "shm"},
    {STEP_LINK, "/dev/fd", "/proc/self/fd"},
    {STEP_LINK, "/dev/stdin", "/proc/self/fd/0"},
    {STEP_LINK, "/dev/stdout", "/proc/self/fd/1"},
    {STEP_LINK, "/dev/stderr", "/proc/self/fd/2"},
    {STEP_LINK, "/dev/ptmx", "pts/ptmx"},
};

static const struct cache {
    const char *path; /* under the home folder */
    const char *name;
    bool shows_users; /* it holds only downloaded packages, which a build with no network needs */
} caches[] = {
    {".cache", "general"},
    {".npm", "npm"},
    {".gradle", "gradle"},
    {".cargo/registry", "cargo-registry", true},
    {".cargo/git", "cargo-git", true},
    {"go/pkg/mod", "go", true},
    {".m2/repository", "maven", true},
};

static const char *const own_etc_names[] = {"resolv.conf", "nsswitch.conf", "hosts", NULL};

static void grant_in(struct plan *plan, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (access(path, F_OK) == 0)
        plan_grant(plan, STEP_READ, path);
}

static void add_system(struct plan *plan)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fixtures); i++)
        plan_add(plan, fixtures[i].kind, fixtures[i].target, fixtures[i].source);
    each_string(path, devices)
        plan_grant(plan, STEP_DEVICE, path);
    each_string(path, system_folders)
        plan_grant(plan, STEP_READ, path);
    each_string(path, etc_paths)
        plan_grant(plan, STEP_READ, path);

    g_autoptr(GDir) etc = g_dir_open("/etc", 0, NULL);
    for (const char *name; etc && (name = g_dir_read_name(etc));)
        if (text_matches_any(etc_names, name))
            grant_in(plan, "/etc", name);
}

static void add_own_files(struct plan *plan)
{
    const char *shared = plan->request->shared_folder;
    plan_add(plan, STEP_READ, shared, shared);
    each_string(name, own_etc_names) {
        g_autofree char *target = g_build_filename("/etc", name, NULL);
        g_autofree char *source = g_build_filename(shared, target, NULL);
        plan_add(plan, STEP_READ, target, source);
    }
    g_autofree char *program = files_own_program();
    plan_grant(plan, STEP_READ, program);
}

/* Windows's folders, on WSL, are on PATH but hold all of the user's files. */
static bool is_too_wide(const struct plan *plan, const char *path)
{
    return files_is_within(plan->home, path) || files_is_within("/tmp", path) ||
           files_is_within("/var/tmp", path) || files_is_within(path, "/mnt/c");
}

static const char *grant_toolchain(struct plan *plan, const char *path)
{
    if (!path || *path != '/' || path_is_within_any(path, (char *const *)system_folders))
        return NULL;
    g_autofree char *real = path_resolve(path, plan->writable, NULL, NULL);
    return real && !is_too_wide(plan, real) ? plan_grant(plan, STEP_READ, path) : NULL;
}

static void add_programs(struct plan *plan, const char *folder)
{
    const char *real = grant_toolchain(plan, folder);
    if (!real || !g_str_equal(path_name(real), "bin"))
        return;
    g_autofree char *prefix = g_path_get_dirname(real);
    if (is_too_wide(plan, prefix) || g_str_equal(path_name(prefix), ".local"))
        return;
    each_string(part, prefix_parts)
        grant_in(plan, prefix, part);
}

static void add_toolchains(struct plan *plan)
{
    each_string(name, toolchains)
        grant_in(plan, plan->home, name);
    each_string(name, toolchain_variables)
        grant_toolchain(plan, g_getenv(name));
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ?: "", ":", -1);
    each_string(folder, folders)
        add_programs(plan, folder);

    /* The runtime may be a symlink from a folder on PATH to somewhere that is not. */
    const char *program = plan->request->program;
    g_autofree char *real = program ? path_resolve(program, plan->writable, NULL, NULL) : NULL;
    if (real && !g_str_equal(real, program) &&
        !path_is_within_any(real, (char *const *)system_folders)) {
        g_autofree char *folder = g_path_get_dirname(real);
        plan_grant(plan, STEP_READ, program);
        add_programs(plan, folder);
    }
}

static void add_cache(struct plan *plan, const struct cache *cache)
{
    g_autofree char *target = g_build_filename(plan->home, cache->path, NULL);
    g_autofree char *source = g_build_filename(plan->request->cache_folder, cache->name, NULL);
    if (access(source, F_OK) < 0 && !files_make_folder(source, NULL))
        return;
    bool is_layer = cache->shows_users && access(target, F_OK) == 0 &&
                    path_pattern_fit(plan->hidden, target) != PATTERN_COVERS;
    plan_add(plan, is_layer ? STEP_LAYER : STEP_CACHE, target, source);
}

void system_paths_add(struct plan *plan)
{
    add_system(plan);
    add_own_files(plan);
    add_toolchains(plan);
    if (strlen(plan->home) > 1)
        plan_add(plan, STEP_SCRATCH, plan->home, "home");
    for (size_t i = 0; i < G_N_ELEMENTS(caches); i++)
        add_cache(plan, &caches[i]);
}

static bool write_etc_file(const char *shared_folder, const char *name, const char *text,
                           GError **error)
{
    g_autofree char *path = g_build_filename(shared_folder, "etc", name, NULL);
    return files_write_private(path, text, strlen(text), error);
}

bool system_paths_install(const char *shared_folder, GError **error)
{
    g_autofree char *bin = g_build_filename(shared_folder, "bin", NULL);
    g_autofree char *link = g_build_filename(bin, "sluice", NULL);
    g_autofree char *program = files_own_program();
    if (!files_make_folder(bin, error))
        return false;
    if (symlink(program, link) < 0)
        return fail_errno(error, ERROR_FAILED, "cannot make %s", link);

    g_autofree char *ignore_path = g_build_filename(shared_folder, "etc/gitignore", NULL);
    g_autofree char *ignore_list = NULL;
    g_autofree char *git_settings = git_harmless_settings(ignore_path, &ignore_list);
    g_autofree char *hosts =
        g_strdup_printf("127.0.0.1 localhost %s\n::1 ip6-localhost\n", g_get_host_name());
    return write_etc_file(shared_folder, "gitconfig", git_settings, error) &&
           (!ignore_list || write_etc_file(shared_folder, "gitignore", ignore_list, error)) &&
           write_etc_file(shared_folder, "hosts", hosts, error) &&
           write_etc_file(shared_folder, "resolv.conf",
                          "nameserver " NET_PROXY_ADDRESS "\nsearch .\n", error) &&
           write_etc_file(shared_folder, "nsswitch.conf", "hosts: files dns\n", error);
}
