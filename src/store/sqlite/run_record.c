#include "store/run_record.h"

#include "base/checksum.h"
#include "base/files.h"
#include "base/text.h"
#include "platform/fd.h"
#include "store/sqlite/run_record.sql.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LABEL_BYTES = 60
};

struct saving {
    struct store *store;
    struct run_record record;
    GStringChunk *strings; /* the record's */
    store_done_fn *done;
    void *data;
    bool is_placed;
};

static bool write_output(const struct run_record *record, const char *path)
{
    if (record->file)
        return rename(record->file, path) == 0;
    if (!record->text || record->bytes == 0)
        return true;
    auto_fd int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return fd >= 0 && fd_write_all(fd, record->text, record->bytes);
}

static bool place_output(const struct store *store, const struct run_record *record, GError **error)
{
    g_autofree char *path = store_path(store, record->id);
    g_autofree char *folder = g_path_get_dirname(path);
    return write_output(record, path) ||
           (errno == ENOENT && files_make_folder(folder, NULL) && write_output(record, path)) ||
           fail_errno(error, ERROR_STORE_ERROR, "cannot write %s", path);
}

static bool insert(sqlite3 *db, void *data, GError **error)
{
    struct saving *saving = data;
    const struct run_record *record = &saving->record;
    const char *title = record->script ?: record->tool;
    g_autofree char *label = text_excerpt(title + strspn(title, " \t\r\n"), LABEL_BYTES);
    guint64 checksum =
        record->text ? checksum_of(0, record->text, record->bytes) : record->checksum;

    if (!db_run(db, error, sql_insert_source, "lslliil", record->id, label, clock_wall_ms(),
                record->bytes, record->is_binary, record->is_growing, record->bytes ? checksum : 0))
        return false;
    if (sqlite3_changes(db) == 0)
        return fail(error, ERROR_STORE_ERROR, "the id %s was already in use",
                    store_name(record->id).text);
    saving->is_placed = record->file || record->text;
    return db_run(db, error, sql_insert_run, "lsssslsils", record->id, record->caller, record->tool,
                  record->language, record->script, record->duration_ms, record->ending,
                  record->failed, record->output_bytes, record->reply) &&
           place_output(saving->store, record, error);
}

/* Without its row nothing would ever remove the file, and the disk is probably full. */
static void take_output_back(const struct saving *saving)
{
    g_autofree char *path = store_path(saving->store, saving->record.id);
    if (saving->is_placed)
        unlink(path);
}

bool run_record_save_now(struct store *store, sqlite3 *db, const struct run_record *record,
                         GError **error)
{
    struct saving saving = {store, *record};
    bool is_saved = db_transact(db, insert, &saving, error);
    if (!is_saved)
        take_output_back(&saving);
    return is_saved;
}

static void on_saved(const GError *error, void *data)
{
    g_autofree struct saving *saving = data;
    if (error)
        take_output_back(saving);
    if (saving->done)
        saving->done(error, saving->data);
    else if (error)
        store_keep_fault(saving->store, error);
    g_string_chunk_free(saving->strings);
}

void run_record_save(struct store *store, const struct run_record *record, store_done_fn *done,
                     void *data)
{
    struct saving *saving = g_new(struct saving, 1);
    *saving = (struct saving){store, *record, g_string_chunk_new(512), done, data};

    struct run_record *copy = &saving->record;
    const char **strings[] = {&copy->caller, &copy->tool,  &copy->language, &copy->script,
                              &copy->ending, &copy->reply, &copy->file};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        if (*strings[i])
            *strings[i] = g_string_chunk_insert(saving->strings, *strings[i]);
    if (copy->text)
        copy->text = g_string_chunk_insert_len(saving->strings, copy->text, copy->bytes);

    store_note_growth(store, record->bytes + strlen(record->reply));
    store_write(store, insert, on_saved, saving);
}

struct failure_search {
    const GArray *ids;
    GArray *failures;
    run_failures_fn *on_done;
    void *user;
};

static bool find_failures(sqlite3 *db, void *data, GError **error)
{
    struct failure_search *search = data;
    for (guint i = 0; i < search->ids->len; i++) {
        struct run_failure failure = {g_array_index(search->ids, gint64, i)};
        g_autoptr(sqlite3_stmt) row = db_query(db, NULL, sql_failure, "l", failure.id);
        if (db_next(row, NULL) && (failure.ending = g_strdup(db_text(row, 0))))
            g_array_append_val(search->failures, failure);
    }
    return true;
}

static void on_failures_found(const GError *ignored, void *data)
{
    g_autofree struct failure_search *search = data;
    g_autoptr(GArray) failures = search->failures;
    search->on_done(failures, search->user);
    for (guint i = 0; i < failures->len; i++)
        g_free(g_array_index(failures, struct run_failure, i).ending);
}

void run_record_find_failures(struct store *store, const GArray *ids, run_failures_fn *on_done,
                              void *user)
{
    struct failure_search search = {ids, g_array_new(FALSE, FALSE, sizeof(struct run_failure)),
                                    on_done, user};
    store_read(store, find_failures, on_failures_found, g_memdup2(&search, sizeof search));
}
