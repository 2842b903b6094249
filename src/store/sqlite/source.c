#include "store/source.h"

#include "store/sqlite/source.sql.h"

struct removal {
    const char *name, *path;
    GError **error;
    bool is_done, has_failed;
};

static bool fail_unknown(sqlite3 *db, const struct removal *removal, GError **error)
{
    g_autoptr(sqlite3_stmt) folder = db_query(db, NULL, sql_find_folder_around, "s", removal->path);
    if (g_file_test(removal->path, G_FILE_TEST_EXISTS) && db_next(folder, NULL))
        return fail(error, ERROR_NOT_FOUND,
                    "%s is not indexed by itself; remove the folder %s, or have git ignore it",
                    removal->name, db_text(folder, 0));
    return fail(error, ERROR_NOT_FOUND,
                "%s is no id, label, URL or indexed path; `sluice search` lists what is stored",
                removal->name);
}

static bool remove_named(sqlite3 *db, void *data, GError **error)
{
    const struct removal *removal = data;
    g_autoptr(sqlite3_stmt) rows =
        db_query(db, error, sql_find_named, "lss", store_parse_id(removal->name), removal->name,
                 removal->path);
    if (!db_next(rows, error))
        return !*error && fail_unknown(db, removal, error);

    gint64 id = sqlite3_column_int64(rows, 0);
    if (sqlite3_column_int(rows, 1))
        return fail(error, ERROR_CONFLICT, "%s is a running job; stop it first", removal->name);
    if (db_next(rows, error))
        return fail(error, ERROR_CONFLICT,
                    "%s names both %s and %s; give one (`sluice search --source ID` shows it)",
                    removal->name, store_name(id).text,
                    store_name(sqlite3_column_int64(rows, 0)).text);
    return !*error && store_remove(db, id, error);
}

static void on_written(const GError *error, void *data)
{
    struct removal *removal = data;
    removal->is_done = true;
    removal->has_failed = error;
    if (error)
        g_propagate_error(removal->error, g_error_copy(error));
}

bool source_removal_run(struct store *store, const char *name, const char *path, GError **error)
{
    struct removal removal = {name, path, error};
    store_write(store, remove_named, on_written, &removal);
    loop_run_until(&removal.is_done);
    return !removal.has_failed;
}
