#include "sandbox/draft_changes.h"

#include "base/fd.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    DRAFT_VERSION = 1,
    MAX_MANIFEST_BYTES = 256 << 20,
};

static char *manifest_path(const struct draft *draft)
{
    return g_build_filename(draft->folder, "draft.json", NULL);
}

static struct draft *draft_at(const char *folder)
{
    struct draft *draft = g_new(struct draft, 1);
    *draft = (struct draft){
        .folder = g_strdup(folder),
        .layer_folder = g_build_filename(folder, "layer", NULL),
        .lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .runs = g_array_new(FALSE, FALSE, sizeof(gint64)),
        .bases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return draft;
}

void draft_free(struct draft *draft)
{
    fd_close(&draft->lock);
    g_free(draft->folder);
    g_free(draft->layer_folder);
    g_free(draft->project);
    g_array_unref(draft->runs);
    g_hash_table_unref(draft->bases);
    g_free(draft);
}

/* Paths are escaped, since they need not be UTF-8. */
bool draft_save(const struct draft *draft, GError **error)
{
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *bases = yyjson_mut_obj(doc);
    GHashTableIter members;
    g_hash_table_iter_init(&members, draft->bases);
    for (void *path, *base; g_hash_table_iter_next(&members, &path, &base);)
        yyjson_mut_obj_add_str(doc, bases, path, base);

    g_autofree char *project = g_strescape(draft->project, NULL);
    g_autofree char *text = json_write_built(
        json_build(doc, "{version: %d, project: %s, runs: %m, since: %l, applying: %b, bases: %m}",
                   DRAFT_VERSION, project,
                   yyjson_mut_arr_with_sint64(doc, (int64_t *)draft->runs->data, draft->runs->len),
                   draft->since_us, draft->is_applying, bases));
    g_autofree char *path = manifest_path(draft);
    return files_write_private(path, text, strlen(text), error);
}

bool draft_load(struct draft *draft, GError **error)
{
    g_autofree char *path = manifest_path(draft);
    g_autoptr(GString) text = files_read(path, MAX_MANIFEST_BYTES, NULL);
    g_autoptr(yyjson_doc) doc = text ? json_parse(text->str, text->len, NULL) : NULL;
    yyjson_val *root = yyjson_doc_get_root(doc);
    if (json_integer(root, "version", 0) > DRAFT_VERSION)
        return fail(error, ERROR_STORE_ERROR, "%s was written by a newer Sluice; upgrade", path);
    if (!json_string(root, "project"))
        return fail(error, ERROR_NOT_FOUND, "the draft has already been applied or discarded");

    g_free(draft->project);
    draft->project = g_strcompress(json_string(root, "project"));
    draft->since_us = json_integer(root, "since", 0);
    draft->is_applying = json_flag(root, "applying");
    g_array_set_size(draft->runs, 0);
    json_each_item(run, yyjson_obj_get(root, "runs")) {
        gint64 id = yyjson_get_sint(run);
        g_array_append_val(draft->runs, id);
    }
    g_hash_table_remove_all(draft->bases);
    json_each_member(key, base, yyjson_obj_get(root, "bases"))
        g_hash_table_insert(draft->bases, g_strdup(key),
                            g_strdup(yyjson_get_str(base) ?: BASE_UNKNOWN));
    return true;
}

bool draft_claim(struct draft *draft, GError **error)
{
    if (draft->lock >= 0 && flock(draft->lock, LOCK_EX | LOCK_NB) < 0)
        return fail(error, ERROR_CONFLICT,
                    "a run of this draft is still going; wait for it, or stop it with ctx_job");
    return draft_load(draft, error);
}

static int compare_ages(const void *a, const void *b)
{
    return strcmp((*(struct draft *const *)a)->folder, (*(struct draft *const *)b)->folder);
}

/* Sets *newer, unless that is NULL, if it passes over a draft of a newer version. */
static GPtrArray *list_drafts(const char *state_folder, GError **newer)
{
    GPtrArray *drafts = g_ptr_array_new_with_free_func((GDestroyNotify)draft_free);
    g_autofree char *parent = g_build_filename(state_folder, "drafts", NULL);
    g_autoptr(GDir) names = g_dir_open(parent, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *folder = g_build_filename(parent, name, NULL);
        g_autoptr(Draft) draft = draft_at(folder);
        g_autoptr(GError) fault = NULL;
        if (draft_load(draft, &fault))
            g_ptr_array_add(drafts, g_steal_pointer(&draft));
        else if (newer && !*newer && error_is(fault, ERROR_STORE_ERROR))
            *newer = g_steal_pointer(&fault);
    }
    g_ptr_array_sort(drafts, compare_ages);
    return drafts;
}

GPtrArray *draft_list(const char *state_folder)
{
    return list_drafts(state_folder, NULL);
}

struct draft *draft_find(const char *state_folder, gint64 run_id, GError **error)
{
    g_autoptr(GError) newer = NULL;
    g_autoptr(GPtrArray) drafts = list_drafts(state_folder, &newer);
    for (guint i = 0; i < drafts->len; i++) {
        const GArray *runs = draft_runs(drafts->pdata[i]);
        for (guint k = 0; k < runs->len; k++)
            if (g_array_index(runs, gint64, k) == run_id)
                return g_ptr_array_steal_index(drafts, i);
    }
    if (newer)
        g_propagate_error(error, g_steal_pointer(&newer));
    else
        fail(error, ERROR_NOT_FOUND, "the draft has already been applied or discarded");
    return NULL;
}

const GArray *draft_runs(const struct draft *draft)
{
    return draft->runs;
}

const char *draft_folder(const struct draft *draft)
{
    return draft->folder;
}

const char *draft_layer(const struct draft *draft)
{
    return draft->layer_folder;
}

bool draft_remove(struct draft *draft, GError **error)
{
    g_autofree char *manifest = manifest_path(draft);
    if (!files_remove_tree(manifest))
        return fail_errno(error, ERROR_FAILED, "cannot remove %s", manifest);
    files_remove_tree(draft->folder);
    return true;
}

char *draft_discard(struct draft *draft, GError **error)
{
    if (!draft_claim(draft, error) || !draft_remove(draft, error))
        return NULL;
    return g_strdup(draft->is_applying
                        ? "discarded the rest of the draft; part of it had been applied"
                        : "discarded the draft; the project is as it was");
}

static void expire(const char *state_folder, gint64 keep_days)
{
    g_autoptr(GPtrArray) drafts = draft_list(state_folder);
    for (guint i = 0; i < drafts->len; i++) {
        struct draft *draft = drafts->pdata[i];
        if (g_get_real_time() - draft->since_us > keep_days * G_TIME_SPAN_DAY)
            g_free(draft_discard(draft, NULL));
    }
}

/* The root of an overlay takes its permissions from the upper folder. */
static struct draft *draft_new(const char *state_folder, const char *project, GError **error)
{
    g_autofree char *token = text_random_token();
    g_autofree char *folder = g_strdup_printf("%s/drafts/%" G_GINT64_FORMAT "-%.8s", state_folder,
                                              g_get_real_time(), token);
    if (!files_make_folder(folder, error))
        return NULL;
    g_autoptr(Draft) draft = draft_at(folder);
    draft->project = g_strdup(project);
    struct stat info;
    if (stat(project, &info) < 0 || mkdir(draft->layer_folder, info.st_mode & ACCESSPERMS) < 0) {
        fail_errno(error, ERROR_FAILED, "cannot make %s", draft->layer_folder);
        return NULL;
    }
    return g_steal_pointer(&draft);
}

/* Waits for an apply that is under way. Returns whether no other run holds the draft. */
static bool share(struct draft *draft)
{
    bool is_alone = flock(draft->lock, LOCK_EX | LOCK_NB) == 0;
    flock(draft->lock, LOCK_SH);
    draft->is_joined = true;
    return is_alone;
}

struct draft *draft_join(const char *state_folder, const char *folder, const char *project_top,
                         gint64 run_id, const struct limits *limits, GError **error)
{
    if (!run_id) {
        fail(error, ERROR_STORE_ERROR,
             "a draft needs the store, which cannot be written; see `sluice doctor`");
        return NULL;
    }
    g_autoptr(Draft) draft = folder ? draft_at(folder) : NULL;
    bool is_alone = draft && share(draft);
    if (!draft || !draft_load(draft, NULL)) {
        g_clear_pointer(&draft, draft_free);
        expire(state_folder, limits->keep_days);
        if (!(draft = draft_new(state_folder, project_top, error)))
            return NULL;
        is_alone = share(draft);
    }
    if (is_alone)
        draft->since_us = g_get_real_time();
    g_array_append_val(draft->runs, run_id);
    return draft_save(draft, error) ? g_steal_pointer(&draft) : NULL;
}
