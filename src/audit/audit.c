#include "audit/audit.h"

#include "audit/sqlite/attachment.h"
#include "audit/sqlite/audit_query.sql.h"
#include "audit/audit_db.h"
#include "base/text.h"
#include "config/secrets.h"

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
    json_add(doc, record, "{missed: %r, lost: %r, archived: %r}", entry->missed, entry->lost,
             entry->archived);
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
    audit_db_note(broker_audit_db(broker), NOTE_RUN, audit_format(&entry));
}

static void add_record(yyjson_mut_doc *doc, yyjson_mut_val *records, sqlite3_stmt *row)
{
    g_autofree char *text = attachment_hide(db_text(row, 1) ?: "");
    g_autoptr(yyjson_doc) fields = json_parse(text, strlen(text), NULL);
    yyjson_mut_val *record = json_build(doc, "{seq: %l}", (gint64)sqlite3_column_int64(row, 0));
    json_each_member(key, value, yyjson_doc_get_root(fields))
        json_add(doc, record, "{%s: %v}", key, value);
    json_add(doc, record, "{hash: %s}", db_text(row, 2));
    yyjson_mut_arr_append(records, record);
}

yyjson_doc *audit_query(const struct audit_filter *filter, GError **error)
{
    g_autoptr(sqlite3) db = audit_db_connect(filter->archive, error);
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
    if (!filter->archive)
        audit_db_add_remedy(error);
    return NULL;
}

char *audit_arguments(const char *archive, gint64 seq, GError **error)
{
    g_autoptr(sqlite3) db = audit_db_connect(archive, error);
    if (!db)
        return NULL;
    GError *fault = NULL;
    g_autoptr(sqlite3_stmt) row = db_query(db, &fault, sql_record, "l", seq);
    const char *text = db_next(row, &fault) ? db_text(row, 0) : NULL;
    g_autoptr(yyjson_doc) record = text ? json_parse(text, strlen(text), NULL) : NULL;
    if (yyjson_obj_get(yyjson_doc_get_root(record), "arguments"))
        return attachment_restore(db, seq, yyjson_doc_get_root(record), error);
    if (fault)
        g_propagate_error(error, fault);
    else
        fail(error, ERROR_NOT_FOUND, "record %" G_GINT64_FORMAT " %s", seq,
             text ? "has no arguments; those of a write are in its record \"sending\""
                  : "is not in this file; --archive looks in another");
    return NULL;
}
