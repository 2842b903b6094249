#include "broker/batch.h"

#include "base/loop.h"
#include "base/text.h"
#include "broker/batch.sql.h"

enum {
    MAX_TOOLS_NAMED = 5,
    MAX_ERROR_BYTES = 1000,
};

static const char *const step_states[] = {"staged", "done", "failed", "unknown", NULL};
static const char *const batch_states[] = {"open", "failed", "discarded", NULL};

/* A name that we do not know counts as the last, under which nothing is sent. */
static int state_named(const char *const *names, const char *name)
{
    int state = 0;
    while (names[state + 1] && g_strcmp0(names[state], name) != 0)
        state++;
    return state;
}

static void step_clear(void *data)
{
    struct batch_step *step = data;
    g_free(step->tool);
    g_free(step->arguments);
    g_free(step->error);
}

struct batch *batch_new(const char *project, const char *caller, gint64 run_id)
{
    struct batch *batch = g_new(struct batch, 1);
    *batch = (struct batch){g_strdup(project), g_strdup(caller), run_id};
    batch->steps = g_array_new(FALSE, FALSE, sizeof(struct batch_step));
    g_array_set_clear_func(batch->steps, step_clear);
    return batch;
}

void batch_free(struct batch *batch)
{
    g_array_unref(batch->steps);
    g_free(batch->project);
    g_free(batch->caller);
    g_free(batch);
}

void batch_add(struct batch *batch, const char *tool, char *arguments)
{
    struct batch_step step = {g_strdup(tool), arguments};
    g_array_append_val(batch->steps, step);
}

char *batch_summary(const struct batch *batch, guint first)
{
    struct {
        const char *tool;
        guint count;
    } tallies[MAX_TOOLS_NAMED + 1] = {0};
    for (guint i = first; i < batch->steps->len; i++) {
        const char *tool = batch_step(batch, i)->tool;
        size_t at = 0;
        while (at < MAX_TOOLS_NAMED && tallies[at].tool && !g_str_equal(tallies[at].tool, tool))
            at++;
        tallies[at].tool = tool;
        tallies[at].count++;
    }

    GString *summary = g_string_new(NULL);
    for (size_t at = 0; at < MAX_TOOLS_NAMED && tallies[at].tool; at++) {
        g_autofree char *tool = text_excerpt(tallies[at].tool, 100);
        g_string_append_printf(summary, "%s%s", at ? ", " : "", tool);
        if (tallies[at].count > 1)
            g_string_append_printf(summary, " ×%u", tallies[at].count);
    }
    if (tallies[MAX_TOOLS_NAMED].count)
        g_string_append_printf(summary, " and %u more", tallies[MAX_TOOLS_NAMED].count);
    return g_string_free(summary, FALSE);
}

bool batch_save(sqlite3 *db, const struct batch *batch, gint64 keep_ms, GError **error)
{
    gint64 now_ms = clock_wall_ms();
    if (!db_run(db, error, sql_drop_old, "lssl", now_ms - keep_ms, batch->project, batch->caller,
                batch->run_id) ||
        !db_run(db, error, sql_insert_batch, "sslls", batch->project, batch->caller, batch->run_id,
                now_ms, batch_states[batch->state]))
        return false;

    gint64 id = sqlite3_last_insert_rowid(db);
    for (guint i = 0; i < batch->steps->len; i++) {
        const struct batch_step *step = batch_step(batch, i);
        const char *arguments = batch->state == BATCH_OPEN ? step->arguments : NULL;
        if (!db_run(db, error, sql_insert_step, "liss", id, (int)i + 1, step->tool, arguments))
            return false;
    }
    return true;
}

bool batch_load(sqlite3 *db, struct batch *batch, GError **error)
{
    GError *fault = NULL;
    g_autoptr(sqlite3_stmt) rows =
        db_query(db, &fault, sql_load, "ssl", batch->project, batch->caller, batch->run_id);
    batch->id = 0;
    g_array_set_size(batch->steps, 0);
    while (db_next(rows, &fault)) {
        batch->id = sqlite3_column_int64(rows, 0);
        batch->state = state_named(batch_states, db_text(rows, 1));
        batch->created_ms = sqlite3_column_int64(rows, 2);
        struct batch_step step = {g_strdup(db_text(rows, 3)), g_strdup(db_text(rows, 4)),
                                  state_named(step_states, db_text(rows, 5)),
                                  g_strdup(db_text(rows, 6))};
        g_array_append_val(batch->steps, step);
    }
    if (fault)
        g_propagate_error(error, fault);
    return !fault;
}

bool batch_discard(sqlite3 *db, const struct batch *batch, GError **error)
{
    return db_run(db, error, sql_discard, "l", batch->id) &&
           db_run(db, error, sql_drop_arguments, "l", batch->id);
}

bool batch_claim(sqlite3 *db, gint64 id, int position, GError **error)
{
    return db_run(db, error, sql_claim, "li", id, position) &&
           (sqlite3_changes(db) > 0 ||
            fail(error, ERROR_CONFLICT,
                 "another request is applying this batch, or has discarded it"));
}

bool batch_settle(sqlite3 *db, gint64 id, int position, enum step_state state, const GError *cause,
                  GError **error)
{
    g_autofree char *described = cause ? error_describe(cause) : NULL;
    g_autofree char *reason = cause ? text_excerpt(described, MAX_ERROR_BYTES) : NULL;
    return db_run(db, error, sql_settle, "liss", id, position, step_states[state], reason);
}
