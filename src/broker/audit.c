#include "broker/audit.h"

#include "base/text.h"
#include "broker/audit.sql.h"
#include "broker/ledger.h"
#include "broker/secrets.h"

enum {
    MAX_ERROR_BYTES = 500
};

struct audit_time audit_time(gint64 ms)
{
    struct audit_time stamp;
    struct tm parts;
    size_t length =
        strftime(stamp.text, sizeof stamp.text, "%FT%T", gmtime_r(&(time_t){ms / 1000}, &parts));
    g_snprintf(stamp.text + length, sizeof stamp.text - length, ".%03dZ", (int)(ms % 1000));
    return stamp;
}

char *audit_format(const struct audit_entry *entry)
{
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    g_autofree char *error = entry->error ? text_excerpt(entry->error, MAX_ERROR_BYTES) : NULL;
    struct store_name run = store_name(entry->run_id);
    yyjson_mut_val *record = json_build(
        doc, "{time: %s, event: %s, caller: %s, project: %s, run: %s, step: %m}",
        audit_time(clock_wall_ms()).text, entry->event, entry->caller, entry->project,
        entry->run_id ? run.text : NULL, entry->step ? yyjson_mut_int(doc, entry->step) : NULL);
    json_add(doc, record, "{tool: %s, class: %s, decision: %s, approvedBy: %s, approvedVia: %s}",
             entry->tool, entry->class, entry->decision, entry->who, entry->how);
    json_add(doc, record, "{remember: %s, call: %s, outcome: %s, arguments: %r, error: %s}",
             entry->choice, entry->call_id, entry->outcome, entry->arguments, error);
    json_add(doc, record, "{language: %s, sandbox: %s, scriptSha256: %s, durationMs: %m}",
             entry->language, entry->sandbox, entry->script_hash,
             entry->duration_ms ? yyjson_mut_int(doc, entry->duration_ms) : NULL);
    return json_write_built(record);
}

void audit_run(struct broker *broker, const struct audit_run *run)
{
    g_autofree char *hash =
        run->script ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, run->script, -1) : NULL;
    g_autofree char *ending =
        run->failed && run->ending ? secrets_mask(broker_secrets(broker), run->ending) : NULL;
    struct audit_entry entry = {
        .event = "run",
        .caller = run->caller,
        .project = broker_project(broker)->root,
        .run_id = run->id,
        .tool = run->tool,
        .outcome = run->failed ? "failed" : "done",
        .error = ending,
        .language = run->language,
        .sandbox = run->sandbox,
        .script_hash = hash,
        .duration_ms = run->duration_ms,
    };
    ledger_note(broker_ledger(broker), audit_format(&entry));
}

static void add_record(yyjson_mut_doc *doc, yyjson_mut_val *records, sqlite3_stmt *row)
{
    const char *text = db_text(row, 1);
    g_autoptr(yyjson_doc) fields = json_parse(text, strlen(text), NULL);
    yyjson_mut_val *record = json_build(doc, "{seq: %l}", (gint64)sqlite3_column_int64(row, 0));
    json_each_member(key, value, yyjson_doc_get_root(fields))
        json_add(doc, record, "{%s: %v}", key, value);
    json_add(doc, record, "{hash: %s}", db_text(row, 2));
    yyjson_mut_arr_append(records, record);
}

yyjson_doc *audit_query(const struct audit_filter *filter, GError **error)
{
    g_autoptr(sqlite3) db = ledger_connect(error);
    if (!db)
        return NULL;
    GError *fault = NULL;
    struct audit_time since = audit_time(filter->since_ms);
    g_autoptr(sqlite3_stmt) rows = db_query(
        db, &fault, sql_matching, "lsssssssisl", filter->before ? filter->before : G_MAXINT64,
        filter->event, filter->tool, filter->caller, filter->class, filter->outcome, filter->run,
        filter->project, filter->writes_only, filter->since_ms ? since.text : NULL,
        filter->limit ? filter->limit : G_MAXINT64);

    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *records = yyjson_mut_arr(doc);
    while (db_next(rows, &fault))
        add_record(doc, records, rows);
    if (!fault)
        return yyjson_mut_val_imut_copy(records, NULL);
    g_propagate_error(error, fault);
    return NULL;
}

static bool refuse_gap(gint64 first, gint64 last, GError **error)
{
    if (first == last)
        return fail(error, ERROR_CONFLICT, "record %" G_GINT64_FORMAT " was removed", first);
    return fail(error, ERROR_CONFLICT,
                "records %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT " were removed", first, last);
}

static bool follow_link(sqlite3_stmt *row, struct audit_head *head, GError **error)
{
    gint64 seq = sqlite3_column_int64(row, 0);
    if (seq > head->count + 1)
        return refuse_gap(head->count + 1, seq - 1, error);
    const char *record = db_text(row, 1) ?: "";
    g_autofree char *hash = ledger_hash(head->hash, seq, record);
    if (g_strcmp0(hash, db_text(row, 2)) != 0 ||
        strlen(record) != (size_t)sqlite3_column_bytes(row, 1))
        return fail(error, ERROR_CONFLICT, "record %" G_GINT64_FORMAT " was edited", seq);
    head->count = seq;
    g_strlcpy(head->hash, hash, sizeof head->hash);
    return true;
}

static bool check_end(sqlite3_stmt *row, const struct audit_head *head, GError **error)
{
    gint64 seq = sqlite3_column_int64(row, 0);
    if (seq > head->count)
        return refuse_gap(head->count + 1, seq, error);
    return g_strcmp0(head->hash, db_text(row, 2)) == 0 ||
           fail(error, ERROR_CONFLICT, "the end of the log was rewritten");
}

bool audit_verify(const char *known_hash, struct audit_head *head, GError **error)
{
    *head = (struct audit_head){0};
    g_autoptr(sqlite3) db = ledger_connect(error);
    if (!db)
        return false;
    g_autoptr(GError) fault = NULL;
    g_autoptr(sqlite3_stmt) rows = db_query(db, &fault, sql_chain, "");
    bool has_known = !known_hash;
    while (db_next(rows, &fault)) {
        if (sqlite3_column_int(rows, 3))
            return check_end(rows, head, error) &&
                   (has_known || fail(error, ERROR_CONFLICT,
                                      "no record has that hash: the log was cut or rewritten"));
        if (!follow_link(rows, head, error))
            return false;
        has_known = has_known || g_ascii_strcasecmp(known_hash, head->hash) == 0;
    }
    return fault ? fail(error, ERROR_STORE_ERROR, "%s", fault->message)
                 : fail(error, ERROR_CONFLICT, "the head of the log was removed");
}
