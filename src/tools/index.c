#include "store/index.h"
#include "base/fd.h"
#include "base/text.h"
#include "sandbox/view.h"
#include "store/addition.h"
#include "store/lines.h"
#include "tools/lookup.h"

#include <stdlib.h>

enum {
    LABEL_BYTES = 120,
    EXCERPT_BYTES = 60,
    PROGRESS_MS = 1000,
};

struct indexing {
    struct lookup *lookup;
    struct addition addition;
    char *label, *origin; /* the addition's */
    GString *text;        /* likewise */

    struct timer progress;
    int done, total; /* files; atomic */
};

static void indexing_end(struct indexing *indexing, const GError *error)
{
    struct lookup *lookup = indexing->lookup;
    const char *intent = request_string(lookup->request, "intent");
    timer_stop(&indexing->progress);
    if (indexing->addition.replaced) {
        g_autofree char *replaced = text_excerpt(indexing->addition.replaced, LABEL_BYTES);
        text_append_line(lookup->reply, "It replaces %s, which had that label.", replaced);
    }
    if (!error && intent && *intent) {
        lookup->scope = g_strdup(store_name(indexing->addition.id).text);
        text_list_take(&lookup->queries, g_strdup(intent));
        lookup_run(lookup);
    } else {
        lookup_end(lookup, error);
    }
    if (indexing->text)
        g_string_free(indexing->text, TRUE);
    g_free(indexing->addition.replaced);
    g_free(indexing->label);
    g_free(indexing->origin);
    g_free(indexing);
}

static void on_indexed(const GError *error, void *indexing)
{
    indexing_end(indexing, error);
}

static void on_progress_due(void *data)
{
    struct indexing *indexing = data;
    const struct origin *origin = &indexing->lookup->request->origin;
    int total = g_atomic_int_get(&indexing->total);
    g_autofree char *line = g_strdup_printf(total ? "indexed %d of %d files" : "listing files",
                                            g_atomic_int_get(&indexing->done), total);
    origin->on_progress(line, origin->user);
    timer_start(&indexing->progress, PROGRESS_MS, on_progress_due, indexing);
}

static void describe_files(struct indexing *indexing)
{
    struct corpus *corpus = indexing->lookup->corpus;
    gint64 count = 0, bytes = 0;
    each_document(document, corpus) {
        if (document->is_binary)
            corpus_skip(corpus, SKIP_BINARY, document->name);
        count += !document->is_binary && !document->is_unreadable;
        bytes += document->is_binary ? 0 : document->bytes;
    }
    GString *reply = indexing->lookup->reply;
    g_autofree char *name = text_excerpt(corpus_path_name(corpus, indexing->origin), LABEL_BYTES);
    g_string_append_printf(reply, "Indexed %s: %" G_GINT64_FORMAT " file%s, %s", name, count,
                           text_plural(count), text_size(bytes).text);
    for (enum skip_reason reason = 0; reason < SKIP_REASONS; reason++)
        corpus_describe_skipped(corpus, reason, reply);
}

static bool remove_source(sqlite3 *db, void *data, GError **error)
{
    const struct indexing *indexing = data;
    return store_remove(db, indexing->addition.id, error);
}

static bool check_is_text(const struct indexing *indexing, GError **error)
{
    each_document(document, indexing->lookup->corpus) {
        if (document->is_binary && g_str_equal(document->key, indexing->origin))
            return fail(error, ERROR_BAD_ARGUMENTS,
                        "%s is binary, not text; convert it with ctx_execute and search the output",
                        document->name);
    }
    return true;
}

static bool index_files(sqlite3 *db, void *data, GError **error)
{
    struct indexing *indexing = data;
    struct corpus *corpus = indexing->lookup->corpus;
    if (corpus_gather(corpus, db, store_name(indexing->addition.id).text, error)) {
        g_atomic_int_set(&indexing->total, corpus->documents->len);
        if (index_update(db, corpus, 0, &indexing->done, error) && check_is_text(indexing, error))
            describe_files(indexing);
    }
    /* What was only interrupted stays, and is searched all the same. */
    if (error_is(*error, ERROR_TOO_LARGE) || error_is(*error, ERROR_BAD_ARGUMENTS))
        db_transact(db, remove_source, indexing, NULL);
    return !*error;
}

static void on_saved(const GError *error, void *data)
{
    struct indexing *indexing = data;
    const GString *text = indexing->text;
    if (!error && !text) {
        if (indexing->lookup->request->origin.on_progress)
            timer_start(&indexing->progress, PROGRESS_MS, on_progress_due, indexing);
        store_read(indexing->addition.store, index_files, on_indexed, indexing);
        return;
    }
    if (!error) {
        size_t lines = text->len ? 1 + lines_count(text->str, text->len - 1) : 0;
        g_string_append_printf(indexing->lookup->reply, "Stored as %s: %zu line%s, %s",
                               store_name(indexing->addition.id).text, lines, text_plural(lines),
                               text_size(text->len).text);
    }
    indexing_end(indexing, error);
}

static bool write_addition(sqlite3 *db, void *data, GError **error)
{
    struct indexing *indexing = data;
    return addition_save(db, &indexing->addition, error);
}

/* `fallback` is the label if the request gives none. */
static void save(struct indexing *indexing, const char *kind, const char *fallback)
{
    const GString *text = indexing->text;
    bool is_named = indexing->label;
    indexing->label = indexing->label ?: g_strdup(fallback);
    indexing->addition = (struct addition){.store = indexing->lookup->corpus->store,
                                           .kind = kind,
                                           .label = indexing->label,
                                           .is_named = is_named,
                                           .origin = indexing->origin,
                                           .text = text ? text->str : NULL,
                                           .length = text ? text->len : 0};
    store_note_growth(indexing->addition.store, indexing->addition.length);
    store_write(indexing->addition.store, write_addition, on_saved, indexing);
}

static bool start_content(struct indexing *indexing, yyjson_val *content, GError **error)
{
    const char *text = yyjson_get_str(content);
    size_t bom = g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0;
    GString *kept = indexing->text = g_string_new_len(text + bom, yyjson_get_len(content) - bom);
    if (!indexing->label)
        indexing->origin = g_compute_checksum_for_string(G_CHECKSUM_SHA256, kept->str, kept->len);
    g_autofree char *start = text_excerpt(kept->str + strspn(kept->str, " \t\r\n"), EXCERPT_BYTES);
    save(indexing, "text", start);
    return true;
}

static bool start_path(struct indexing *indexing, yyjson_val *argument, GError **error)
{
    const struct file_access *files = indexing->lookup->corpus->files;
    const char *path = yyjson_get_str(argument);
    if (!files)
        return fail(error, ERROR_DENIED, "this gateway reads no files; send the text as content");
    if (store_parse_id(path))
        return fail(error, ERROR_BAD_ARGUMENTS,
                    "%s is an id, which ctx_search takes as it is; ./%s is the file", path, path);
    auto_fd int fd = view_open(files->view, path, error);
    if (fd < 0)
        return false;
    g_autofree char *absolute = g_path_is_absolute(path)
                                    ? g_strdup(path)
                                    : g_build_filename(files->project->folder, path, NULL);
    if (!(indexing->origin = realpath(absolute, NULL)))
        return fail_errno(error, ERROR_NOT_FOUND, "cannot open %s", path);
    save(indexing, "path", indexing->origin);
    return true;
}

static const struct {
    const char *name;
    bool (*start)(struct indexing *indexing, yyjson_val *argument, GError **error);
} inputs[] = {{"path", start_path}, {"content", start_content}};

static bool start(struct indexing *indexing, GError **error)
{
    const struct request *request = indexing->lookup->request;
    g_autofree char *label = g_strstrip(g_strdup(request_string(request, "source") ?: ""));
    if (store_parse_id(label) || strlen(label) > LABEL_BYTES)
        return fail(error, ERROR_BAD_ARGUMENTS,
                    "source is a label of your own, of up to %d bytes and unlike an id",
                    LABEL_BYTES);
    indexing->label = *label ? g_steal_pointer(&label) : NULL;

    size_t count = 0, chosen = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++) {
        if (yyjson_get_len(request_argument(request, inputs[i].name)) > 0) {
            chosen = i;
            count++;
        }
    }
    if (count != 1)
        return fail(error, ERROR_BAD_ARGUMENTS, "give exactly one of path, url and content");
    return inputs[chosen].start(indexing, request_argument(request, inputs[chosen].name), error);
}

static void handle(struct request *request)
{
    g_autoptr(GError) error = NULL;
    struct indexing *indexing = g_new0(struct indexing, 1);
    indexing->lookup = lookup_new(request);
    if (!start(indexing, &error))
        indexing_end(indexing, error);
}

const struct tool index_tool = {
    .name = "ctx_index",
    .description = "Store a file, folder, web page or text for ctx_search without reading it.",
    .params =
        (const struct param[]){
            {"path", PARAM_STRING, .alias = "file"},
            {"url", PARAM_STRING},
            {"content", PARAM_STRING, .alias = "text"},
            {"source", PARAM_STRING, "Label", .alias = "label"},
            {"intent", PARAM_STRING, "Search it now", .alias = "query"},
            {0},
        },
    .open_world = true,
    .handle = handle,
};
