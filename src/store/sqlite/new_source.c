#include "store/new_source.h"

#include "base/checksum.h"
#include "base/files.h"
#include "platform/fd.h"
#include "store/integrity.h"
#include "store/sqlite/new_source.sql.h"
#include "store/sqlite/store_db.h"

void new_source_clear(struct new_source *addition)
{
    if (addition->text)
        g_string_free(addition->text, TRUE);
    g_free(addition->name);
    g_free(addition->description);
    g_free(addition->origin);
    g_free(addition->replaced);
}

static bool find_kept(sqlite3 *db, struct new_source *addition, GError **error)
{
    g_autoptr(sqlite3_stmt) row =
        db_query(db, error, sql_find_origin, "sl", addition->origin, clock_wall_ms());
    addition->id = db_next(row, error) ? sqlite3_column_int64(row, 0) : 0;
    gint64 bytes = addition->id ? sqlite3_column_int64(row, 1) : 0;
    auto_fd int fd = bytes ? store_open(addition->store, addition->id, NULL) : -1;
    if (bytes &&
        !integrity_check_bytes(addition->id, fd, bytes, sqlite3_column_int64(row, 2), NULL))
        addition->id = 0; /* the page is fetched again */
    return !*error;
}

static bool write_row(sqlite3 *db, struct new_source *addition, GError **error)
{
    gint64 bytes = addition->text ? addition->text->len : 0;
    guint64 checksum = bytes ? checksum_of(0, addition->text->str, bytes) : 0;
    if (!db_run(db, error, sql_add_source, "lssssllll", addition->id, addition->kind,
                addition->name, addition->description, addition->origin, clock_wall_ms(), bytes,
                addition->fresh_ms, checksum))
        return false;
    g_autoptr(sqlite3_stmt) rows = db_query(db, error, sql_remove_replaced, "lss", addition->id,
                                            addition->origin, addition->name);
    while (db_next(rows, error))
        if (!addition->replaced)
            addition->replaced = g_strdup(db_text(rows, 0));
    return !*error;
}

static bool save(sqlite3 *db, void *data, GError **error)
{
    struct new_source *addition = data;
    const GString *text = addition->text;
    if (!text && !find_kept(db, addition, error))
        return false;
    if (!addition->id && !(addition->id = store_new_id(addition->store, error)))
        return false;
    g_autofree char *path = store_path(addition->store, addition->id);
    return write_row(db, addition, error) &&
           (!text || !text->len || files_write_private(path, text->str, text->len, error));
}

static bool reuse(sqlite3 *db, void *data, GError **error)
{
    struct new_source *addition = data;
    return find_kept(db, addition, error) && (!addition->id || write_row(db, addition, error));
}

void new_source_save(struct new_source *addition, store_done_fn *on_done, void *user)
{
    store_note_growth(addition->store, addition->text ? addition->text->len : 0);
    store_write(addition->store, save, addition, on_done, user);
}

void new_source_reuse(struct new_source *addition, store_done_fn *on_done, void *user)
{
    store_write(addition->store, reuse, addition, on_done, user);
}
