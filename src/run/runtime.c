#include "run/runtime.h"

#include "access/utility.h"
#include "base/embedded.h"
#include "base/files.h"
#include "base/text.h"
#include "platform/folder.h"

/* The kernel takes at most 128 KiB in one argument. */
enum {
    MAX_INLINE_BYTES = 100 << 10
};

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

struct runtime {
    const char *const *names;
    const char *const *programs; /* the first on PATH is used; NULL for the name that was given */
    const char *const *options;
    const char *file;     /* what the script is called, since some runtimes go by its ending */
    const char *launcher; /* a file of the SDK that runs it */
    enum {
        PLAIN,
        SHELL,
        NODE
    } style;
    bool is_typescript;
};

static const struct runtime runtimes[] = {
    {LIST("shell", "sh"), LIST("sh"), .file = "script.sh", .style = SHELL},
    {LIST("bash", "zsh", "fish", "dash", "ksh"), .file = "script.sh", .style = SHELL},
    {LIST("python", "py"), LIST("python3", "python"), .file = "script.py",
     .launcher = "sdk/launch.py"},
    {LIST("python3"), .file = "script.py", .launcher = "sdk/launch.py"},
    {LIST("javascript", "js", "node", "nodejs"), LIST("node"), .file = "script.js",
     .launcher = "sdk/node.cjs", .style = NODE},
    {LIST("typescript", "ts"), LIST("node"), .file = "script.js", .launcher = "sdk/node.cjs",
     .style = NODE, .is_typescript = true},
    {LIST("powershell", "pwsh"), LIST("pwsh"), LIST("-NoProfile", "-NonInteractive", "-File"),
     "script.ps1"},
    {LIST("deno"), .options = LIST("run", "--allow-all", "--quiet"), .file = "script.ts"},
    {LIST("bun"), .file = "script.ts"},
    {LIST("go"), .options = LIST("run"), .file = "script.go"},
    {LIST("java"), .file = "Script.java"},
    {LIST("r", "rscript"), LIST("Rscript"), .file = "script.R"},
    {LIST("ruby"), .file = "script.rb"},
    {LIST("perl"), .file = "script.pl"},
    {LIST("php"), .file = "script.php"},
    {LIST("awk", "gawk"), .options = LIST("-f"), .file = "script.awk"},
    {NULL, .file = "script"},
};

const struct runtime *runtime_named(const char *language)
{
    g_autofree char *name = g_ascii_strdown(language, -1);
    if (g_str_has_prefix(name, "python3."))
        name[strlen("python3")] = '\0';
    const struct runtime *runtime = runtimes;
    while (runtime->names && !g_strv_contains(runtime->names, name))
        runtime++;
    return runtime;
}

bool runtime_is_shell(const struct runtime *runtime)
{
    return runtime->style == SHELL;
}

bool runtime_is_typescript(const struct runtime *runtime)
{
    return runtime->is_typescript;
}

static char *find(const char *language, bool must_be_trusted, GError **error)
{
    const struct runtime *runtime = runtime_named(language);
    g_autofree char *lower = g_ascii_strdown(language, -1);
    const char *const *programs =
        runtime->programs ? runtime->programs : LIST(runtime->names ? lower : language, lower);
    each_string(program, programs) {
        char *path = strchr(program, '/') ? NULL
                     : must_be_trusted    ? utility_find(program, NULL)
                                          : g_find_program_in_path(program);
        if (path)
            return path;
    }

    g_autofree char *passed_over = must_be_trusted ? find(language, false, NULL) : NULL;
    if (passed_over) {
        fail(error, ERROR_NO_RUNTIME,
             "%s is where scripts can write, so it does not run outside the sandbox unless a shell "
             "script names it",
             passed_over);
        return NULL;
    }

    struct text_nearest nearest = {.wanted = language};
    for (const struct runtime *known = runtimes; !runtime->names && known->names; known++)
        text_nearest_offer(&nearest, known->names[0]);
    g_autofree char *missing = text_excerpt(programs[0], 64);
    if (nearest.best && nearest.distance <= 2 && strlen(language) > 4)
        fail(error, ERROR_NO_RUNTIME, "%s is not on PATH; did you mean %s?", missing, nearest.best);
    else
        fail(error, ERROR_NO_RUNTIME, "%s is not on PATH; install it, or use another language",
             missing);
    return NULL;
}

char *runtime_find(const char *language, GError **error)
{
    return find(language, false, error);
}

char *runtime_find_trusted(const char *language, GError **error)
{
    return find(language, true, error);
}

bool runtime_install_sdk(const char *shared_folder, GError **error)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        if (!g_str_has_prefix(file->path, "sdk/"))
            continue;
        g_autofree char *path = g_build_filename(shared_folder, file->path, NULL);
        if (!files_write_private(path, file->text, strlen(file->text), error))
            return false;
    }
    return true;
}

static bool fits_an_argument(const GString *code)
{
    return code->len <= MAX_INLINE_BYTES && strlen(code->str) == code->len && code->str[0] != '-' &&
           code->str[0] != '+';
}

/* Only the launcher can tell, but most scripts are plainly not modules, and start faster so. */
static bool may_be_module(const GString *code)
{
    return memmem(code->str, code->len, "import", 6) || memmem(code->str, code->len, "export", 6);
}

bool runtime_prepare(struct runtime_command *command, const struct runtime *runtime,
                     const char *program, const GString *code, const char *shared_folder,
                     GError **error)
{
    text_list_take(&command->argv, g_strdup(program));
    each_string(option, runtime->options)
        text_list_take(&command->argv, g_strdup(option));
    if (runtime->style == SHELL && fits_an_argument(code)) {
        text_list_take(&command->argv, g_strdup("-c"));
        text_list_take(&command->argv, g_strdup(code->str));
        return true;
    }

    static unsigned serial;
    command->folder = g_strdup_printf("%s/runs/%u", shared_folder, ++serial);
    char *path = g_build_filename(command->folder, runtime->file, NULL);
    char *launcher =
        runtime->launcher ? g_build_filename(shared_folder, runtime->launcher, NULL) : NULL;

    /* Node resolves a module's imports from where it lies, unless it comes on standard input. */
    if (runtime->style == NODE && may_be_module(code)) {
        text_list_take(&command->argv, g_strdup("--input-type=module"));
        text_list_take(&command->argv, g_strdup("--require"));
        text_list_take(&command->argv, g_steal_pointer(&launcher));
        text_list_take(&command->argv, g_strdup("-"));
        command->reads_stdin = true;
    }
    if (launcher)
        text_list_take(&command->argv, launcher);
    text_list_take(&command->argv, path);
    return files_write_private(path, code->str, code->len, error);
}

void runtime_command_clear(struct runtime_command *command)
{
    if (command->folder)
        folder_remove_tree(command->folder);
    g_free(command->folder);
    g_strfreev(command->argv);
    g_strfreev(command->env);
}
