#include "store/store.h"

#include "base/files.h"
#include "base/seal.h"
#include "base/text.h"
#include "platform/fd.h"
#include "store/integrity.h"
#include "store/saved_values.h"
#include "store/sqlite/schema.sql.h"
#include "store/sqlite/store.sql.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    OPENING_BYTES = 32 << 10,
    EXPIRY_INTERVAL_MS = 60 * 1000,
    DAY_MS = 24 * 60 * 60 * 1000
};

static const char *const migrations[] = {sql_version_1, sql_version_2, NULL};

struct store {
    char *folder;
    gint64 highest_id; /* that this process has seen; atomic */
    GError *fault;

    gint64 keep_ms, max_bytes;
    gint64 expired_at_ms, grown_bytes; /* when expiry last ran, and what has been added since */

    struct lane lane;
    sqlite3 *db; /* the lane's */
};

struct store_operation {
    struct store *store;
    db_work_fn *work;
    store_done_fn *done;
    void *data;
    gint64 deadline_ms; /* for the lock, so that a queue of writes does not wait for it in turn */
    GError *error;
};

struct expiry {
    struct store *store;
    gint64 oldest_ms, max_bytes;
};

struct store *store_new(const struct project *project, const char *caller)
{
    g_autofree char *key = project_key(project);
    g_autofree char *name = caller ? g_uri_escape_string(caller, NULL, FALSE) : NULL;
    g_autofree char *subfolder = caller ? g_strconcat("callers/@", name, NULL) : NULL;
    struct store *store = g_rc_box_new0(struct store);
    store->folder = files_data_path("projects", key, subfolder, NULL);
    return store;
}

static void store_clear(void *data)
{
    struct store *store = data;
    db_checkpoint_and_close(store->db);
    g_clear_error(&store->fault);
    g_free(store->folder);
}

void store_free(struct store *store)
{
    g_rc_box_release_full(store, store_clear);
}

GPtrArray *store_list(void)
{
    GPtrArray *stores = g_ptr_array_new_with_free_func((GDestroyNotify)store_free);
    g_autofree char *projects = files_data_path("projects", NULL);
    g_autoptr(GDir) entries = g_dir_open(projects, 0, NULL);
    for (const char *key; entries && (key = g_dir_read_name(entries));) {
        g_autofree char *database = g_build_filename(projects, key, "store.db", NULL);
        if (!g_file_test(database, G_FILE_TEST_EXISTS))
            continue;
        struct store *store = g_rc_box_new0(struct store);
        store->folder = g_path_get_dirname(database);
        g_ptr_array_add(stores, store);
    }
    return stores;
}

GStrv store_callers(const struct store *store)
{
    GStrv callers = NULL;
    g_autofree char *folder = g_build_filename(store->folder, "callers", NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        char *caller = *name == '@' ? g_uri_unescape_string(name + 1, NULL) : NULL;
        if (caller)
            text_list_take(&callers, caller);
    }
    return callers;
}

void store_set_limits(struct store *store, const struct limits *limits)
{
    store->keep_ms = limits->keep_days * DAY_MS;
    store->max_bytes = limits->store_mb << 20;
    store->expired_at_ms = 0;
}

const char *store_folder(const struct store *store)
{
    return store->folder;
}

struct store_name store_name(gint64 id)
{
    struct store_name name;
    g_snprintf(name.text, sizeof name.text, "r%" G_GINT64_FORMAT, id);
    return name;
}

gint64 store_parse_id(const char *text)
{
    gint64 id = 0;
    if (text[0] == 'r' && text[1] >= '1' && text[1] <= '9')
        g_ascii_string_to_signed(text + 1, 10, 1, G_MAXINT64, &id, NULL);
    return id;
}

char *store_path(const struct store *store, gint64 id)
{
    return g_build_filename(store->folder, "sources", store_name(id).text, NULL);
}

int store_open(const struct store *store, gint64 id, GError **error)
{
    g_autofree char *path = store_path(store, id);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        fail(error, ERROR_NOT_FOUND,
             "nothing is stored as %s; ctx_search({}) lists what is, and ./%s names a file",
             store_name(id).text, store_name(id).text);
    else if (fd < 0)
        fail_errno(error, ERROR_STORE_ERROR, "cannot read %s", store_name(id).text);
    return fd;
}

/* Of processes that begin a store together, the first names it. */
static void make_identity(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "identity", NULL);
    g_autofree char *token = text_random_token();
    g_autoptr(GString) sealed = g_string_new(token);
    seal_append(sealed);
    auto_fd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        fd_write_all(fd, sealed->str, sealed->len);
}

char *store_identity(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "identity", NULL);
    g_autoptr(GString) token = files_read(path, 64, NULL);
    if (!token || seal_remove(token))
        return g_strdup(token ? token->str : "");

    unlink(path);
    make_identity(folder);
    fail(error, ERROR_STORE_DAMAGED,
         "%s was damaged, so the calls staged until now cannot be applied; `sluice audit --writes` "
         "shows which were sent",
         path);
    return NULL;
}

/* The count is kept twice, so that it outlasts damage to either file, and the deletion of the
 * store's folder. */
static int open_spare_ids(const struct store *store)
{
    g_autofree char *projects = files_data_path("projects/", NULL);
    g_autofree char *name = g_strdelimit(g_strdup(store->folder + strlen(projects)), "/", '+');
    g_autofree char *folder = files_data_path("ids", NULL);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
    int fd = open(path, flags, 0600);
    return fd < 0 && errno == ENOENT && files_make_folder(folder, NULL) ? open(path, flags, 0600)
                                                                        : fd;
}

/* The last id given is the length of the file "ids". Appending a byte takes the next atomically,
 * with no lock and whatever state the database is in. */
static int open_ids(const struct store *store)
{
    g_autofree char *path = g_build_filename(store->folder, "ids", NULL);
    int flags = O_WRONLY | O_APPEND | O_CLOEXEC;
    int fd = open(path, flags);
    if (fd < 0 && errno == ENOENT && files_make_folder(store->folder, NULL)) {
        make_identity(store->folder);
        fd = open(path, flags | O_CREAT, 0600);
    }
    return fd;
}

/* After a power cut, or if the file was deleted, it can be behind. */
static void skip_ids_to(struct store *store, int fd, gint64 id)
{
    if (fd >= 0)
        fd_lengthen(fd, id);
    if (id > __atomic_load_n(&store->highest_id, __ATOMIC_RELAXED))
        __atomic_store_n(&store->highest_id, id, __ATOMIC_RELAXED);
}

static sqlite3 *open_database(struct store *store, GError **error)
{
    g_autofree char *path = g_build_filename(store->folder, "store.db", NULL);
    return db_open(path, migrations, error);
}

static void skip_recorded_ids(struct store *store, sqlite3 *db, int ids)
{
    g_autoptr(sqlite3_stmt) highest = db_query(db, NULL, sql_highest_id, "");
    if (db_next(highest, NULL))
        skip_ids_to(store, ids, sqlite3_column_int64(highest, 0));
}

gint64 store_new_id(struct store *store, GError **error)
{
    auto_fd int fd = open_ids(store);
    auto_fd int spare = fd < 0 ? -1 : open_spare_ids(store);
    gint64 seen = __atomic_load_n(&store->highest_id, __ATOMIC_RELAXED);
    gint64 spared = spare < 0 ? 0 : lseek(spare, 0, SEEK_END);
    if (fd >= 0)
        skip_ids_to(store, fd, MAX(seen, spared));
    if (fd < 0 || !fd_write_all(fd, "", 1))
        return fail_errno(error, ERROR_STORE_ERROR, "cannot write in %s", store->folder);

    gint64 id = lseek(fd, 0, SEEK_CUR);
    skip_ids_to(store, spare, id);
    return id;
}

/* Only for damage to the database itself: a source or a value has a milder way out. */
static void add_remedy(GError *error)
{
    if (!error_is(error, ERROR_STORE_DAMAGED) || !strstr(error->message, "/store.db"))
        return;
    g_autofree char *cause = error->message;
    error->message = g_strconcat(cause, "; `sluice purge` starts the store afresh", NULL);
}

sqlite3 *store_connect(struct store *store, GError **error)
{
    sqlite3 *db = open_database(store, error);
    if (!db && error)
        add_remedy(*error);
    return db;
}

bool store_check(sqlite3 *db, GError **error)
{
    bool is_sound = integrity_check_database(db, migrations, error);
    add_remedy(*error);
    return is_sound;
}

/* Connects the lane, again if the store has been deleted or purged under it. */
static bool connect_lane(struct store *store, GError **error)
{
    int has_moved = false;
    if (store->db)
        sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (store->db && !has_moved)
        return true;

    db_close(store->db);
    store->db = open_database(store, error);
    if (!store->db)
        return false;
    auto_fd int ids = open_ids(store);
    if (ids >= 0)
        skip_recorded_ids(store, store->db, ids);
    return true;
}

bool store_remove(sqlite3 *db, gint64 id, GError **error)
{
    return db_run(db, error, sql_remove_source, "l", id);
}

static bool take_removed(sqlite3 *db, void *data, GError **error)
{
    g_autoptr(sqlite3_stmt) rows = db_query(db, error, sql_take_removed, "");
    while (db_next(rows, error)) {
        g_autofree char *path = store_path(data, sqlite3_column_int64(rows, 0));
        if (!sqlite3_column_int(rows, 1))
            unlink(path);
    }
    return rows && db_script(db, sql_shrink, NULL);
}

/* Files go only after their rows, in a later transaction, so a crash cannot leave a row without. */
static void delete_removed_files(struct store *store, sqlite3 *db)
{
    g_autoptr(sqlite3_stmt) any = db_query(db, NULL, sql_any_removed, "");
    if (db_next(any, NULL) && sqlite3_reset(any) == SQLITE_OK)
        db_transact(db, take_removed, store, NULL);
}

/* A spool locks its file before writing, so one with bytes that can be locked was left by a process
 * that was killed. Returns their number, or 0. */
static gint64 abandoned_bytes(const char *path)
{
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat info;
    bool is_abandoned = fd >= 0 && lseek(fd, 0, SEEK_END) > 0 &&
                        flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &info) == 0 &&
                        info.st_nlink > 0;
    return is_abandoned ? info.st_size : 0;
}

static bool close_abandoned_jobs(const struct store *store, sqlite3 *db, GError **error)
{
    g_autoptr(sqlite3_stmt) rows = db_query(db, error, sql_growing, "");
    while (db_next(rows, error)) {
        gint64 id = sqlite3_column_int64(rows, 0);
        g_autofree char *path = store_path(store, id);
        gint64 bytes = abandoned_bytes(path);
        if (bytes && !(db_run(db, error, sql_stop_growing, "ll", id, bytes) &&
                       db_run(db, error, sql_end_run, "ll", id, bytes)))
            return false;
    }
    return !*error;
}

static void delete_abandoned_spools(const struct store *store)
{
    g_autofree char *folder = g_build_filename(store->folder, "spool", NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (abandoned_bytes(path))
            unlink(path);
    }
}

static void write_on_lane(void *data)
{
    struct store_operation *operation = data;
    struct store *store = operation->store;
    if (!connect_lane(store, &operation->error))
        return;
    sqlite3_busy_timeout(store->db, MAX(operation->deadline_ms - clock_steady_ms(), 50));
    if (db_transact(store->db, operation->work, operation->data, &operation->error))
        delete_removed_files(store, store->db);
}

static void on_finished(void *data)
{
    g_autofree struct store_operation *operation = data;
    g_autoptr(GError) error = operation->error;
    add_remedy(error);
    if (operation->done)
        operation->done(error, operation->data);
    else if (error)
        store_keep_fault(operation->store, error);
    store_free(operation->store);
}

static struct store_operation *operation_new(struct store *store, db_work_fn *work,
                                             store_done_fn *done, void *data)
{
    struct store_operation *operation = g_new(struct store_operation, 1);
    *operation = (struct store_operation){g_rc_box_acquire(store), work, done, data,
                                          .deadline_ms = clock_steady_ms() + DB_LOCK_WAIT_MS};
    return operation;
}

static bool expire(sqlite3 *db, void *data, GError **error)
{
    const struct expiry *expiry = data;
    delete_abandoned_spools(expiry->store);
    if (!close_abandoned_jobs(expiry->store, db, error) ||
        !db_run(db, error, sql_expire_by_age, "l", expiry->oldest_ms) ||
        !saved_values_expire(expiry->store, db, expiry->oldest_ms, error))
        return false;
    g_autoptr(sqlite3_stmt) row = db_query(db, error, sql_excess_bytes, "l", expiry->max_bytes);
    if (!db_next(row, error))
        return false;
    gint64 excess = sqlite3_column_int64(row, 0);
    sqlite3_reset(row);
    return excess <= 0 || db_run(db, error, sql_expire_by_size, "l", excess);
}

static void on_expired(const GError *error, void *expiry)
{
    g_free(expiry);
}

static void expire_if_due(struct store *store)
{
    gint64 now_ms = clock_wall_ms();
    bool is_due = now_ms - store->expired_at_ms > EXPIRY_INTERVAL_MS ||
                  store->grown_bytes > store->max_bytes / 64;
    if (!is_due || !store->max_bytes)
        return;
    store->expired_at_ms = now_ms;
    store->grown_bytes = 0;

    struct expiry *expiry = g_new(struct expiry, 1);
    *expiry = (struct expiry){store, now_ms - store->keep_ms, store->max_bytes};
    loop_work_in(&store->lane, write_on_lane, on_finished,
                 operation_new(store, expire, on_expired, expiry));
}

void store_note_growth(struct store *store, gint64 bytes)
{
    store->grown_bytes += bytes;
}

void store_write(struct store *store, db_work_fn *work, store_done_fn *done, void *data)
{
    loop_work_in(&store->lane, write_on_lane, on_finished, operation_new(store, work, done, data));
    expire_if_due(store);
}

static void read_on_thread(void *data)
{
    struct store_operation *operation = data;
    g_autoptr(sqlite3) db = open_database(operation->store, &operation->error);
    if (db && operation->work(db, operation->data, &operation->error))
        delete_removed_files(operation->store, db);
}

/* The lane's connection keeps the WAL's index alive, which readers would otherwise rebuild. */
static void wait_for_writes(void *data)
{
    struct store_operation *operation = data;
    connect_lane(operation->store, NULL);
}

static void on_writes_done(void *operation)
{
    loop_work(read_on_thread, on_finished, operation);
}

void store_read(struct store *store, db_work_fn *work, store_done_fn *done, void *data)
{
    loop_work_in(&store->lane, wait_for_writes, on_writes_done,
                 operation_new(store, work, done, data));
}

void store_keep_fault(struct store *store, const GError *error)
{
    if (!store->fault)
        store->fault = g_error_copy(error);
}

GError *store_take_fault(struct store *store)
{
    return g_steal_pointer(&store->fault);
}

static gint64 folder_bytes(const char *folder)
{
    gint64 bytes = 0;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat info;
        bytes += stat(path, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : 0;
    }
    return bytes;
}

static gint64 store_bytes(const struct store *store)
{
    g_autofree char *sources = g_build_filename(store->folder, "sources", NULL);
    return folder_bytes(store->folder) + folder_bytes(sources);
}

/* Here the files go first, since a full disk has no room to log the removal of the rows. That also
 * takes any file whose row was never committed. */
static bool remove_everything(sqlite3 *db, void *data, GError **error)
{
    const struct store *store = data;
    each_string(name, ((const char *[]){"sources", STORE_CONVERSATIONS, STORE_SAVES, NULL})) {
        g_autofree char *folder = g_build_filename(store->folder, name, NULL);
        files_remove_tree(folder);
    }
    delete_abandoned_spools(store);
    return db_script(db, sql_remove_everything, error);
}

/* Even opening the database takes room, for the index of its log. */
static sqlite3 *open_to_purge(struct store *store, GError **error)
{
    sqlite3 *db = open_database(store, error);
    struct statvfs disk;
    if (db || statvfs(store->folder, &disk) < 0 || disk.f_bavail * disk.f_frsize >= OPENING_BYTES)
        return db;
    /* One that is known to be newer is left alone. */
    if (strstr((*error)->message, "newer than"))
        return NULL;
    g_clear_error(error);
    g_autofree char *sources = g_build_filename(store->folder, "sources", NULL);
    files_remove_tree(sources);
    return open_database(store, error);
}

bool store_purge(struct store *store, gint64 *freed_bytes, GError **error)
{
    static const char *const contents[] = {"store.db", "store.db-wal",      "store.db-shm",
                                           "sources",  STORE_CONVERSATIONS, STORE_SAVES,
                                           NULL};
    gint64 bytes_before = store_bytes(store);
    g_autoptr(GError) fault = NULL;
    g_autoptr(sqlite3) db = open_to_purge(store, &fault);

    if (db && store_check(db, &fault) && db_transact(db, remove_everything, store, &fault)) {
        delete_removed_files(store, db);
        db_script(db, sql_empty_log, NULL);
    } else if (error_is(fault, ERROR_STORE_DAMAGED)) {
        each_string(name, contents) {
            g_autofree char *path = g_build_filename(store->folder, name, NULL);
            if (!files_remove_tree(path))
                return fail_errno(error, ERROR_STORE_ERROR, "cannot remove %s", path);
        }
        delete_abandoned_spools(store);
    } else {
        g_propagate_error(error, g_steal_pointer(&fault));
        return false;
    }
    *freed_bytes = MAX(bytes_before - store_bytes(store), 0);
    return true;
}
