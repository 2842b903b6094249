#include "broker/ledger.h"

#include "base/files.h"
#include "base/text.h"
#include "broker/ledger.sql.h"

enum {
    NOTE_DELAY_MS = 200,
    MAX_NOTES = 2000, /* in one transaction, for which other processes wait */
};

struct ledger {
    struct lane lane;
    sqlite3 *db; /* the lane's */
    GPtrArray *notes;
    struct timer timer;
    bool has_complained;
};

struct entry {
    struct ledger *ledger;
    bool is_durable;
    db_work_fn *work;
    store_done_fn *done;
    void *data;
    GError *error;
};

sqlite3 *ledger_connect(GError **error)
{
    static const char *const migrations[] = {sql_version_1, NULL};
    g_autofree char *path = files_data_path("audit.db", NULL);
    return db_open(path, migrations, error);
}

char *ledger_hash(const char *previous, gint64 seq, const char *record)
{
    g_autofree char *before = g_strdup_printf("%s\n%" G_GINT64_FORMAT "\n", previous, seq);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)before, -1);
    g_checksum_update(sum, (const guchar *)record, -1);
    return g_strdup(g_checksum_get_string(sum));
}

static bool append_all(sqlite3 *db, const char *const *records, GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(sqlite3_stmt) head = db_query(db, &fault, sql_head, "");
    if (!db_next(head, &fault))
        return fail(error, ERROR_STORE_ERROR, "%s",
                    fault ? fault->message
                          : "the log has lost its head; see `sluice audit verify`");
    gint64 seq = sqlite3_column_int64(head, 0);
    g_autofree char *hash = g_strdup(db_text(head, 1));

    g_autoptr(sqlite3_stmt) insert = db_query(db, error, sql_insert_record, "");
    if (!insert)
        return false;
    each_string(record, records) {
        g_autofree char *previous = hash;
        hash = ledger_hash(previous, ++seq, record);
        db_rebind(insert, "lss", seq, record, hash);
        if (sqlite3_step(insert) != SQLITE_DONE)
            return db_fail(db, error);
    }
    return db_run(db, error, sql_move_head, "ls", seq, hash);
}

bool ledger_append(sqlite3 *db, const char *record, GError **error)
{
    return append_all(db, (const char *[]){record, NULL}, error);
}

struct ledger *ledger_new(void)
{
    return g_new0(struct ledger, 1);
}

/* A record written to a file that has since been deleted would be no record. */
static bool has_moved(sqlite3 *db)
{
    int moved = 0;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

static void entry_write(void *data)
{
    struct entry *entry = data;
    struct ledger *ledger = entry->ledger;
    if (ledger->db && has_moved(ledger->db))
        g_clear_pointer(&ledger->db, db_close);
    if (!ledger->db)
        ledger->db = ledger_connect(&entry->error);
    if (ledger->db &&
        db_script(ledger->db, entry->is_durable ? sql_be_durable : sql_be_quick, &entry->error))
        db_transact(ledger->db, entry->work, entry->data, &entry->error);
}

static void entry_finish(void *data)
{
    g_autofree struct entry *entry = data;
    entry->done(entry->error, entry->data);
    g_clear_error(&entry->error);
}

static void enqueue(struct entry entry)
{
    loop_work_in(&entry.ledger->lane, entry_write, entry_finish, g_memdup2(&entry, sizeof entry));
}

struct notes {
    struct ledger *ledger;
    GStrv records;
};

static bool write_notes(sqlite3 *db, void *data, GError **error)
{
    struct notes *notes = data;
    return append_all(db, (const char *const *)notes->records, error);
}

static void on_notes_written(const GError *error, void *data)
{
    g_autofree struct notes *notes = data;
    if (error && !notes->ledger->has_complained)
        g_printerr("sluice: runs and reads are missing from the audit log: %s\n", error->message);
    notes->ledger->has_complained = error != NULL;
    g_strfreev(notes->records);
}

static void flush_notes(void *data)
{
    struct ledger *ledger = data;
    timer_stop(&ledger->timer);
    if (!ledger->notes)
        return;
    g_ptr_array_add(ledger->notes, NULL);
    struct notes *notes = g_new(struct notes, 1);
    *notes =
        (struct notes){ledger, (GStrv)g_ptr_array_free(g_steal_pointer(&ledger->notes), FALSE)};
    enqueue((struct entry){ledger, false, write_notes, on_notes_written, notes});
}

void ledger_note(struct ledger *ledger, char *record)
{
    if (!ledger->notes) {
        ledger->notes = g_ptr_array_new();
        timer_start(&ledger->timer, NOTE_DELAY_MS, flush_notes, ledger);
    }
    g_ptr_array_add(ledger->notes, record);
    if (ledger->notes->len >= MAX_NOTES)
        flush_notes(ledger);
}

void ledger_write(struct ledger *ledger, db_work_fn *work, store_done_fn *done, void *data)
{
    flush_notes(ledger);
    enqueue((struct entry){ledger, false, work, done, data});
}

void ledger_write_durably(struct ledger *ledger, db_work_fn *work, store_done_fn *done, void *data)
{
    flush_notes(ledger);
    enqueue((struct entry){ledger, true, work, done, data});
}

static void disconnect(void *data)
{
    struct ledger *ledger = data;
    db_close(ledger->db);
}

void ledger_free(struct ledger *ledger)
{
    flush_notes(ledger);
    loop_work_in(&ledger->lane, disconnect, g_free, ledger);
}
