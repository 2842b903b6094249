#include "draft/merge.h"

#include "access/git.h"
#include "access/protected_names.h"
#include "base/files.h"
#include "base/text.h"
#include "draft/swap.h"
#include "platform/clock.h"
#include "platform/folder.h"
#include "platform/lock.h"

#include <glib/gstdio.h>

enum {
    MAX_NAMED_RUNS = 8,
    MAX_TICK_MS = 20,
};

static const char mark_prefix[] = "run-";
static const char closed_suffix[] = ".closed";

static struct draft *draft_at(const char *folder)
{
    struct draft *draft = g_new(struct draft, 1);
    *draft = (struct draft){
        .folder = g_strdup(folder),
        .layer_folder = g_build_filename(folder, "layer", NULL),
        .lock = file_open(folder, FILE_READ | FILE_FOLDER),
        .noticed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .runs = g_array_new(FALSE, FALSE, sizeof(gint64)),
        .unfinished = g_array_new(FALSE, FALSE, sizeof(gint64)),
        .bases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .drafted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .steps = swap_steps_new(),
    };
    return draft;
}

void draft_free(struct draft *draft)
{
    if (!draft)
        return;
    lock_release(
        draft->lock); /* a child that another thread is starting may share the descriptor */
    fd_close(&draft->lock);
    g_free(draft->folder);
    g_free(draft->layer_folder);
    g_free(draft->project);
    g_hash_table_unref(draft->noticed);
    g_array_unref(draft->runs);
    g_array_unref(draft->unfinished);
    g_hash_table_unref(draft->bases);
    g_hash_table_unref(draft->drafted);
    g_array_unref(draft->steps);
    g_free(draft);
}

static int find_id(const GArray *ids, gint64 id)
{
    for (guint i = 0; i < ids->len; i++)
        if (g_array_index(ids, gint64, i) == id)
            return (int)i;
    return -1;
}

static int compare_ids(const void *a, const void *b)
{
    gint64 left = *(const gint64 *)a, right = *(const gint64 *)b;
    return (left > right) - (left < right);
}

static void append_ids(GString *text, const GArray *ids)
{
    for (guint i = 0; i < MIN(ids->len, MAX_NAMED_RUNS); i++)
        g_string_append_printf(text, "%sr%" G_GINT64_FORMAT, i ? ", " : "",
                               g_array_index(ids, gint64, i));
    if (ids->len > MAX_NAMED_RUNS)
        g_string_append_printf(text, " and %u more", ids->len - MAX_NAMED_RUNS);
}

void draft_describe_unfinished(const struct draft *draft, GString *text)
{
    if (draft->unfinished->len == 0)
        return;
    text_append_line(text, "files may be half-written, because ");
    append_ids(text, draft->unfinished);
    g_string_append(text, " did not run to the end");
}

static bool mark_run(const struct draft *draft, gint64 run_id, GError **error)
{
    g_autofree char *name = g_strdup_printf("%s%" G_GINT64_FORMAT, mark_prefix, run_id);
    auto_fd int fd = file_open_beneath(draft->lock, name, FILE_WRITE | FILE_CREATE);
    return fd >= 0 || fail_errno(error, ERROR_FAILED, "cannot write in %s", draft->folder);
}

bool draft_read_marks(struct draft *draft)
{
    g_array_set_size(draft->runs, 0);
    g_autoptr(GDir) names = g_dir_open(draft->folder, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        if (!g_str_has_prefix(name, mark_prefix))
            continue;
        gint64 id = g_ascii_strtoll(name + strlen(mark_prefix), NULL, 10);
        g_array_append_val(draft->runs, id);
    }
    g_array_sort(draft->runs, compare_ids);
    return draft->runs->len > 0;
}

bool draft_fail_damaged(struct draft *draft, const char *path, GError **error)
{
    if (!draft->project)
        draft_read_marks(draft);
    g_autofree char *name = text_excerpt(path, 500);
    if (draft->runs->len == 0)
        return fail(error, ERROR_STORE_DAMAGED,
                    "%s is damaged. Copy what is wanted from layer/ beside it, then remove that "
                    "draft's folder",
                    name);
    return fail(error, ERROR_STORE_DAMAGED,
                "%s is damaged, so the draft cannot be used. The user can copy its files from its "
                "folder layer/; then drop it with ctx_apply({\"id\":\"r%" G_GINT64_FORMAT
                "\",\"discard\":true})",
                name, g_array_index(draft->runs, gint64, 0));
}

bool draft_check_intact(struct draft *draft, GError **error)
{
    auto_fd int upper = file_open(draft->layer_folder, FILE_FOLDER);
    if (upper < 0)
        return draft_fail_damaged(draft, draft->layer_folder, error);
    GHashTableIter files;
    g_hash_table_iter_init(&files, draft->drafted);
    for (void *key, *recorded; g_hash_table_iter_next(&files, &key, &recorded);) {
        g_autofree char *path = g_strcompress(key);
        g_autofree char *found = overlay_fingerprint(upper, path);
        if (g_strcmp0(found, recorded) != 0) {
            g_autofree char *whole_path = g_build_filename(draft->layer_folder, path, NULL);
            return draft_fail_damaged(draft, whole_path, error);
        }
    }
    return true;
}

bool draft_claim(struct draft *draft, GError **error)
{
    return draft->lock < 0 || lock_take(draft->lock, LOCK_EXCLUSIVE, 0) ||
           fail(error, ERROR_CONFLICT,
                "a run of this draft is still going; wait for it, or stop it with ctx_job");
}

static int compare_ages(const void *a, const void *b)
{
    return strcmp((*(struct draft *const *)a)->folder, (*(struct draft *const *)b)->folder);
}

/* Sets *unread, unless that is NULL, if it passes over a draft whose runs it cannot tell. */
static GPtrArray *list_drafts(const char *state_folder, GError **unread)
{
    GPtrArray *drafts = g_ptr_array_new_with_free_func((GDestroyNotify)draft_free);
    g_autofree char *parent = g_build_filename(state_folder, "drafts", NULL);
    g_autoptr(GDir) names = g_dir_open(parent, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *folder = g_build_filename(parent, name, NULL);
        if (g_str_has_suffix(name, closed_suffix) || !g_file_test(folder, G_FILE_TEST_IS_DIR))
            continue;
        g_autoptr(Draft) draft = draft_at(folder);
        g_autoptr(GError) fault = NULL;
        if (draft_load(draft, &fault) || (error_is(fault, ERROR_STORE_DAMAGED) && draft->runs->len))
            g_ptr_array_add(drafts, g_steal_pointer(&draft));
        else if (unread && !*unread && !error_is(fault, ERROR_NOT_FOUND))
            *unread = g_steal_pointer(&fault);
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
    g_autoptr(GError) unread = NULL;
    g_autoptr(GPtrArray) drafts = list_drafts(state_folder, &unread);
    for (guint i = 0; i < drafts->len; i++)
        if (find_id(draft_runs(drafts->pdata[i]), run_id) >= 0)
            return g_ptr_array_steal_index(drafts, i);
    if (unread)
        g_propagate_error(error, g_steal_pointer(&unread));
    else
        fail(error, ERROR_NOT_FOUND, DRAFT_CLOSED);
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

/* The rename closes it at one stroke: what a crash leaves cannot be taken for a damaged draft. */
bool draft_remove(struct draft *draft, GError **error)
{
    g_autofree char *closed = g_strconcat(draft->folder, closed_suffix, NULL);
    if (g_rename(draft->folder, closed) < 0)
        return fail_errno(error, ERROR_FAILED, "cannot remove %s", draft->folder);
    folder_remove_tree(closed);
    return true;
}

static void remove_closed(const char *state_folder)
{
    g_autofree char *parent = g_build_filename(state_folder, "drafts", NULL);
    g_autoptr(GDir) names = g_dir_open(parent, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *folder = g_build_filename(parent, name, NULL);
        if (g_str_has_suffix(name, closed_suffix))
            folder_remove_tree(folder);
    }
}

static bool holds_nothing(struct draft *draft)
{
    g_autoptr(Changes) changes = draft_load(draft, NULL) ? changes_find(draft, NULL) : NULL;
    return changes && changes->list->len == 0 && draft->steps->len == 0;
}

/* Age removes only drafts with nothing to apply. Other old ones are named, as a reminder. */
static void expire_drafts(const char *state_folder, gint64 keep_days, GString *notes)
{
    remove_closed(state_folder);
    g_autoptr(GPtrArray) drafts = draft_list(state_folder);
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (guint i = 0; i < drafts->len; i++) {
        struct draft *draft = drafts->pdata[i];
        gint64 first_run = g_array_index(draft->runs, gint64, 0);
        if (g_get_real_time() - draft->since_us <= keep_days * G_TIME_SPAN_DAY)
            continue;
        if (!holds_nothing(draft))
            g_array_append_val(waiting, first_run);
        else if (draft_claim(draft, NULL) && holds_nothing(draft))
            draft_remove(draft, NULL);
    }
    if (waiting->len == 0)
        return;
    text_append_line(notes, "older drafts wait to be applied or discarded: ");
    append_ids(notes, waiting);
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
    struct file_info info;
    if (!file_stat(project, &info) || g_mkdir(draft->layer_folder, info.mode & 0777) < 0) {
        fail_errno(error, ERROR_FAILED, "cannot make %s", draft->layer_folder);
        return NULL;
    }
    return g_steal_pointer(&draft);
}

/* Waits for an apply that is under way. Returns whether no other run holds the draft. */
static bool share(struct draft *draft)
{
    lock_take(draft->lock, LOCK_SHARED, LOCK_WAIT_FOREVER);
    bool is_alone = lock_take(draft->lock, LOCK_EXCLUSIVE, 0);
    lock_take(draft->lock, LOCK_SHARED, LOCK_WAIT_FOREVER);
    return is_alone;
}

/* Files are stamped by a clock that lags by up to a tick. Once this returns, any edit bears a later
 * time than the result, and no earlier edit does. */
static gint64 take_time_us(void)
{
    gint64 now_us = g_get_real_time();
    for (int tries = 0; tries < MAX_TICK_MS && clock_files_us() <= now_us; tries++)
        g_usleep(1000);
    return now_us;
}

struct draft *draft_join(const char *state_folder, const char *folder, const char *project_top,
                         gint64 run_id, const struct limits *limits, GString *notes, GError **error)
{
    if (!run_id) {
        fail(error, ERROR_STORE_ERROR,
             "a draft needs the store, which cannot be written; see `sluice doctor`");
        return NULL;
    }
    g_autoptr(Draft) draft = folder ? draft_at(folder) : NULL;
    bool is_alone = draft && share(draft);
    g_autoptr(GError) fault = NULL;
    if (!draft || !draft_load(draft, &fault) || !draft_check_intact(draft, &fault)) {
        if (error_is(fault, ERROR_STORE_DAMAGED)) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return NULL;
        }
        g_clear_pointer(&draft, draft_free);
        expire_drafts(state_folder, limits->keep_days, notes);
        if (!(draft = draft_new(state_folder, project_top, error)))
            return NULL;
        is_alone = share(draft);
    }
    draft->own_run = run_id;
    draft->joined_steady_us = g_get_monotonic_time();
    if (is_alone)
        draft->since_us = take_time_us();
    g_array_append_val(draft->runs, run_id);
    g_array_append_val(draft->unfinished, run_id);
    g_hash_table_remove_all(draft->drafted);
    return draft_save(draft, error) && mark_run(draft, run_id, error) ? g_steal_pointer(&draft)
                                                                      : NULL;
}

/* If the clock was set back during the run, the user's edits bear times before its start. */
static void follow_clock(struct draft *draft)
{
    gint64 now_us = g_get_real_time();
    gint64 elapsed_us = g_get_monotonic_time() - draft->joined_steady_us;
    draft->since_us = MIN(draft->since_us, now_us - elapsed_us);
}

/* The project's files that the draft has newly replaced or removed. What went with a folder is left
 * to changes_find(), which tells it from what the user has put there since. */
static GPtrArray *notice_covered(struct draft *draft, const struct overlay *layer)
{
    GPtrArray *paths = g_ptr_array_new();
    g_autoptr(GPtrArray) entries = overlay_list(layer, NULL);
    for (guint i = 0; entries && i < entries->len; i++) {
        const struct overlay_entry *entry = entries->pdata[i];
        if (entry->is_folder || entry->removed_with ||
            g_hash_table_contains(draft->noticed, entry->path))
            continue;
        char *path = g_strdup(entry->path);
        g_hash_table_add(draft->noticed, path);
        if (!protected_names_cover(path) && overlay_changed_us(layer->lower, path))
            g_ptr_array_add(paths, path);
    }
    return paths;
}

void draft_keep_originals(struct draft *draft)
{
    auto_fd int upper = file_open(draft->layer_folder, FILE_FOLDER);
    auto_fd int lower = file_open_direct(draft->project, FILE_FOLDER);
    g_autoptr(GPtrArray) paths = notice_covered(draft, &(struct overlay){upper, lower});
    if (paths->len == 0 || !draft_load(draft, NULL))
        return;
    follow_clock(draft);

    g_autoptr(GHashTable) ignored = git_ignored(draft->project, paths);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autofree char *key = g_strescape(path, NULL);
        if (g_hash_table_contains(ignored, path) || g_hash_table_contains(draft->bases, key))
            continue;
        char *base = changes_original(draft, lower, path);
        if (base && overlay_is_file(base))
            merge_keep_base(draft, lower, path, base);
        g_hash_table_insert(draft->bases, g_steal_pointer(&key), base ?: g_strdup(BASE_UNKNOWN));
    }
    draft_save(draft, NULL); /* else draft_leave() takes these bases, and reports what fails */
}

/* Keeps what later merges start from, and notes what the draft's own files should stay as. */
static void record_files(struct draft *draft, const struct changes *changes, bool is_alone)
{
    for (guint i = 0; i < changes->entries->len; i++) {
        const struct overlay_entry *entry = changes->entries->pdata[i];
        g_autofree char *key = g_strescape(entry->path, NULL);
        const char *base = g_hash_table_lookup(draft->bases, key);
        if (entry->kind == ENTRY_FILE && base && overlay_is_file(base))
            merge_keep_base(draft, changes->layer.lower, entry->path, base);
    }
    for (guint i = 0; is_alone && i < changes->list->len; i++) {
        const struct change *change = &g_array_index(changes->list, struct change, i);
        if (change->entry->kind == ENTRY_FILE)
            g_hash_table_insert(draft->drafted, g_strescape(change->entry->path, NULL),
                                g_strdup(change->drafted));
    }
}

struct draft_review *draft_leave(struct draft *draft, bool was_cut_off, GError **error)
{
    /* Another run may have joined or ended since this one joined. */
    bool is_alone = share(draft);
    if (!draft_load(draft, error))
        return NULL;
    int own = find_id(draft->unfinished, draft->own_run);
    if (own >= 0 && !was_cut_off)
        g_array_remove_index(draft->unfinished, own);

    follow_clock(draft);
    g_autoptr(Changes) changes = changes_find(draft, error);
    if (changes)
        record_files(draft, changes, is_alone);
    return draft_save(draft, changes ? error : NULL) && changes ? changes_review(changes, draft)
                                                                : NULL;
}
