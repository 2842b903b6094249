/* One program for every target, so that it is linked once. FUZZ_TARGET names the one to run. */
#include "fuzz.h"

#include "access/project.h"
#include "base/files.h"
#include "base/text.h"
#include "platform/folder.h"

#include <signal.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const char *bytes, size_t length);
size_t LLVMFuzzerCustomMutator(char *bytes, size_t length, size_t max_bytes, unsigned seed);
size_t LLVMFuzzerMutate(char *bytes, size_t length, size_t max_bytes);
const char *__lsan_default_suppressions(void);

/* libfyaml 0.7 loses a buffer of its own for a scalar with very many escapes. */
const char *__lsan_default_suppressions(void)
{
    return "leak:^fy_";
}

static const struct target {
    const char *name;
    void (*run)(const struct input *input);
} targets[] = {
#define X(name) {#name, fuzz_##name},
    FUZZ_TARGETS(X)
#undef X
};

static const struct target *target;
static GPtrArray *seeds; /* of GString, in a quick run */
struct project *fuzz_project;

GStrv input_split(const struct input *input, guint count)
{
    GStrv parts = g_strsplit(input->text, "\n===\n", count);
    while (g_strv_length(parts) < count)
        text_list_take(&parts, g_strdup(""));
    return parts;
}

void check_text(const char *text, size_t max_bytes)
{
    g_assert_true(g_utf8_validate(text, -1, NULL));
    g_assert_cmpuint(strlen(text), <=, max_bytes);
}

yyjson_doc *check_json(const char *text)
{
    g_autoptr(GError) error = NULL;
    yyjson_doc *doc = json_parse(text, strlen(text), &error);
    g_assert_no_error(error);
    return doc;
}

/* They are named 1, 2 and so on. */
static void load_seeds(const char *folder)
{
    seeds = g_ptr_array_new();
    for (;;) {
        g_autofree char *path = g_strdup_printf("%s/%u", folder, seeds->len + 1);
        GString *seed = files_read(path, 1 << 20, NULL);
        if (!seed)
            return;
        g_ptr_array_add(seeds, seed);
    }
}

static void remove_home(void)
{
    folder_remove_tree(g_getenv("HOME"));
}

static void make_home(void)
{
    g_autofree char *home = g_dir_make_tmp("sluice-fuzz-XXXXXX", NULL);
    g_autofree char *project = g_build_filename(home, "project", NULL);
    g_assert_true(home && files_make_folder(project, NULL));
    each_string(name, ((const char *[]){"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "PATH", NULL}))
        g_setenv(name, home, TRUE);
    fuzz_project = project_at(project, NULL);
    g_autofree char *log = g_build_filename(project, "app.log", NULL);
    g_autofree char *lines = g_strnfill(40000, '\n');
    g_assert_true(files_write_private(log, lines, strlen(lines), NULL));
    atexit(remove_home);
}

/* GLib's own way to die is a trap, on which libFuzzer does not save the input. */
static void on_complaint(const char *domain, GLogLevelFlags level, const char *message,
                         void *unused)
{
    g_printerr("%s\n", message);
    abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(targets[i].name, g_getenv("FUZZ_TARGET")) == 0)
            target = &targets[i];
    if (!target) {
        g_printerr("set FUZZ_TARGET to the name of a folder in tests/fuzz/seeds\n");
        exit(2);
    }
    if (g_getenv("FUZZ_SEEDS"))
        load_seeds(g_getenv("FUZZ_SEEDS"));
    make_home();
    signal(SIGPIPE, SIG_IGN);
    g_log_set_handler("GLib", G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING, on_complaint, NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
    g_autofree char *text = g_strndup(bytes, length);
    target->run(&(struct input){bytes, length, text, g_str_hash(text)});
    return 0;
}

/* Replaces a few bytes of `text` with one byte, or with a piece of the seed. */
static void edit(GString *text, const GString *seed, GRand *random)
{
    size_t at = g_rand_int(random) % (text->len + 1), from = g_rand_int(random) % seed->len;
    size_t gone = g_rand_int(random) % 4, added = g_rand_int(random) % 24;
    g_string_erase(text, at, MIN(gone, text->len - at));
    if (added < 12)
        g_string_insert_c(text, at, added < 4 ? (char)g_rand_int(random) : seed->str[from]);
    else
        g_string_insert_len(text, at, seed->str + from, MIN(added - 12, seed->len - from));
}

/* libFuzzer's inputs follow coverage, which varies with threads, clocks and every change of code.
 * A quick run must not, so its inputs come from the seeds and a fixed sequence alone. */
size_t LLVMFuzzerCustomMutator(char *bytes, size_t length, size_t max_bytes, unsigned seed)
{
    static guint32 run;
    if (!seeds)
        return LLVMFuzzerMutate(bytes, length, max_bytes);

    g_autoptr(GRand) random = g_rand_new_with_seed(run++);
    const GString *chosen = seeds->pdata[run % seeds->len];
    g_autoptr(GString) text = g_string_new_len(chosen->str, chosen->len);
    for (int edits = run > seeds->len ? g_rand_int_range(random, 1, 4) : 0; edits > 0; edits--)
        edit(text, chosen, random);
    length = MIN(text->len, max_bytes);
    memcpy(bytes, text->str, length);
    return length;
}
