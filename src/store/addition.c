#include "store/addition.h"

#include "base/files.h"
#include "store/addition.sql.h"

static gint64 find_origin(sqlite3 *db, const char *kind, const char *origin, gint64 since_ms)
{
    g_autoptr(sqlite3_stmt) row =
        db_query(db, NULL, sql_find_origin, "ssl", kind, origin, since_ms);
    return db_next(row, NULL) ? sqlite3_column_int64(row, 0) : 0;
}

gint64 addition_find_page(sqlite3 *db, const char *url, gint64 max_age_ms)
{
    return find_origin(db, "page", url, clock_wall_ms() - max_age_ms);
}

static bool remove_replaced(sqlite3 *db, struct addition *addition, GError **error)
{
    g_autoptr(sqlite3_stmt) rows =
        db_query(db, error, sql_remove_replaced, "lss", addition->id, addition->origin,
                 addition->is_named ? addition->label : NULL);
    while (db_next(rows, error))
        if (!addition->replaced)
            addition->replaced = g_strdup(db_text(rows, 0));
    return !*error;
}

bool addition_save(sqlite3 *db, struct addition *addition, GError **error)
{
    addition->id = addition->text ? 0 : find_origin(db, addition->kind, addition->origin, 0);
    if (!addition->id && !(addition->id = store_new_id(addition->store, error)))
        return false;

    g_autofree char *path = store_path(addition->store, addition->id);
    return remove_replaced(db, addition, error) &&
           db_run(db, error, sql_add_source, "lssslli", addition->id, addition->kind,
                  addition->label, addition->origin, clock_wall_ms(), (gint64)addition->length,
                  addition->is_named) &&
           (addition->length == 0 ||
            files_write_private(path, addition->text, addition->length, error));
}
