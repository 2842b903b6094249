#include "store/values.h"

#include "base/checksum.h"
#include "base/text.h"
#include "store/values.sql.h"

enum {
    MAX_NAME_BYTES = 1024,
    MAX_VALUES = 10 * 1000,
    MAX_TOTAL_BYTES = 256 << 20,
};

struct errand {
    char *name;
    char *saved, *loaded;
    values_fn *on_done;
    void *user;
};

static struct errand *errand_new(const char *name, char *json, values_fn *on_done, void *user)
{
    struct errand errand = {g_strdup(name), json, .on_done = on_done, .user = user};
    return g_memdup2(&errand, sizeof errand);
}

static void on_errand_done(const GError *error, void *data)
{
    struct errand *errand = data;
    errand->on_done(errand->loaded, error, errand->user);
    g_free(errand->name);
    g_free(errand->saved);
    g_free(errand->loaded);
    g_free(errand);
}

static bool check_room(sqlite3 *db, const char *name, gint64 bytes, GError **error)
{
    if (strlen(name) > MAX_NAME_BYTES)
        return fail(error, ERROR_TOO_LARGE, "a value's name may be at most %d B", MAX_NAME_BYTES);
    g_autoptr(sqlite3_stmt) others = db_query(db, error, sql_other_values, "s", name);
    if (!db_next(others, error))
        return false;
    if (sqlite3_column_int64(others, 0) < MAX_VALUES &&
        sqlite3_column_int64(others, 1) + bytes <= MAX_TOTAL_BYTES)
        return true;
    return fail(error, ERROR_TOO_LARGE,
                "a project keeps at most %d saved values and %d MB of them; save over old ones, or "
                "run `sluice purge`",
                MAX_VALUES, MAX_TOTAL_BYTES >> 20);
}

static guint64 checksum_value_named(const char *name, const char *json)
{
    return checksum_of(checksum_of(0, name, strlen(name)), json, strlen(json));
}

static bool save(sqlite3 *db, void *data, GError **error)
{
    const struct errand *errand = data;
    if (!errand->saved)
        return db_run(db, error, sql_forget_value, "s", errand->name);
    gint64 bytes = strlen(errand->saved);
    return check_room(db, errand->name, bytes, error) &&
           db_run(db, error, sql_save_value, "sllsl", errand->name, clock_wall_ms(), bytes,
                  errand->saved, checksum_value_named(errand->name, errand->saved));
}

void values_save(struct store *store, const char *name, char *json, values_fn *on_done, void *user)
{
    store_write(store, save, on_errand_done, errand_new(name, json, on_done, user));
}

/* Of a row whose first columns are the text, its length and its checksum. */
static bool check_value(sqlite3_stmt *row, const char *name, GError **error)
{
    const char *json = db_text(row, 0) ?: "";
    guint64 checksum = sqlite3_column_int64(row, 2);
    if ((gint64)strlen(json) == sqlite3_column_int64(row, 1) &&
        (!checksum || checksum == checksum_value_named(name, json)))
        return true;
    g_autofree char *shown = text_excerpt(name, 100);
    return fail(error, ERROR_STORE_DAMAGED,
                "the saved value \"%s\" is damaged; ctx.save replaces it", shown);
}

void values_check(sqlite3 *db, GPtrArray *faults)
{
    g_autoptr(sqlite3_stmt) rows = db_query(db, NULL, sql_all_values, "");
    while (db_next(rows, NULL)) {
        GError *fault = NULL;
        if (!check_value(rows, db_text(rows, 3) ?: "", &fault))
            g_ptr_array_add(faults, fault);
    }
}

static bool load(sqlite3 *db, void *data, GError **error)
{
    struct errand *errand = data;
    g_autoptr(sqlite3_stmt) value = db_query(db, error, sql_load_value, "s", errand->name);
    if (db_next(value, error) && check_value(value, errand->name, error))
        errand->loaded = g_strdup(db_text(value, 0));
    return !*error;
}

void values_load(struct store *store, const char *name, values_fn *on_done, void *user)
{
    store_read(store, load, on_errand_done, errand_new(name, NULL, on_done, user));
}
