#include "broker/batch_apply.h"

#include "audit/audit_db.h"
#include "base/text.h"

struct shipment {
    struct call_order terms; /* what all of its calls share */
    struct batch *batch;
    guint at; /* the index of the step being checked or sent */
    guint first_called, called_count;
    store_done_fn *done;
    shipment_sent_fn *on_sent;
    void *user;

    GChecksum *binding;
    bool needs_approval;
    struct approval approval;
    GError *stopped_by;
};

struct shipment *shipment_new(struct broker *broker, const struct caller *caller, gint64 run_id)
{
    struct shipment *shipment = g_new(struct shipment, 1);
    *shipment = (struct shipment){
        .terms = {broker_ref(broker), *caller, MANDATE_DIRECT, run_id},
        .batch = batch_new(broker_project(broker), caller, run_id),
        .binding = g_checksum_new(G_CHECKSUM_SHA256),
    };
    return shipment;
}

void shipment_free(struct shipment *shipment)
{
    broker_unref(shipment->terms.broker);
    batch_free(shipment->batch);
    g_checksum_free(shipment->binding);
    g_free((char *)shipment->approval.how);
    g_free((char *)shipment->approval.who);
    g_clear_error(&shipment->stopped_by);
    g_free(shipment);
}

const struct batch *shipment_batch(const struct shipment *shipment)
{
    return shipment->batch;
}

/* Steps are claimed in order, so those that are done come first. */
static guint count_done(const struct batch *batch)
{
    guint count = 0;
    while (count < batch->steps->len && batch_step(batch, count)->state == STEP_DONE)
        count++;
    return count;
}

bool shipment_is_complete(const struct shipment *shipment)
{
    return count_done(shipment->batch) == shipment->batch->steps->len;
}

/* The first step that is not done, or NULL. */
static const struct batch_step *next_step(const struct batch *batch)
{
    guint done = count_done(batch);
    return done < batch->steps->len ? batch_step(batch, done) : NULL;
}

/* Claimed by a request that is alive, and not yet settled. */
static bool is_in_flight(const struct batch *batch, const struct batch_step *step)
{
    return step && batch->is_held_elsewhere && step->state == STEP_UNKNOWN && !step->error;
}

static bool can_go_on(const struct batch *batch)
{
    const struct batch_step *next = next_step(batch);
    return batch->id && batch->state == BATCH_OPEN && next &&
           (next->state == STEP_STAGED || is_in_flight(batch, next));
}

bool shipment_is_under_way(const struct shipment *shipment)
{
    return can_go_on(shipment->batch) && shipment->batch->is_held_elsewhere;
}

bool shipment_is_ready(const struct shipment *shipment)
{
    return can_go_on(shipment->batch) && !shipment->batch->is_held_elsewhere;
}

bool shipment_has_stopped(const struct shipment *shipment)
{
    const struct batch_step *next = next_step(shipment->batch);
    return next && next->error;
}

static void append_range(GString *out, guint first, guint count, const char *state)
{
    if (count == 0)
        return;
    g_string_append_printf(out, "%s %u %s (#%u", out->str[out->len - 1] == ':' ? "" : ",", count,
                           state, first);
    if (count > 1)
        g_string_append_printf(out, "-%u", first + count - 1);
    g_string_append_c(out, ')');
}

static void explain_stop(GString *report, const struct batch *batch, guint position)
{
    const struct batch_step *step = batch_step(batch, position - 1);
    text_append_line(
        report, "#%u %s: %s\nThis batch will send nothing more; ", position, step->tool,
        step->error ?: "it may have been sent, and its sender left no answer on record");
    if (step->state == STEP_FAILED) {
        g_string_append(report, "stage again what is still needed");
        return;
    }
    g_string_append_printf(report, "do not repeat #%u until you know that it took no effect",
                           position);
    if (position < batch->steps->len)
        g_string_append(report, ". The calls after it can be staged anew");
}

char *shipment_report(const struct shipment *shipment)
{
    const struct batch *batch = shipment->batch;
    guint done = count_done(batch), count = batch->steps->len;
    const struct batch_step *next = next_step(batch);
    bool is_claimed = next && next->state != STEP_STAGED;

    GString *report = g_string_new(NULL);
    g_string_printf(report, "Batch %s:", store_name(batch->run_id).text);
    append_range(report, 1, done, "done");
    if (batch->state == BATCH_VOID) {
        append_range(report, done + 1, count - done, "outcome unknown");
        return g_string_free(report, FALSE);
    }
    if (is_claimed)
        append_range(report, done + 1, 1,
                     is_in_flight(batch, next)    ? "being sent"
                     : next->state == STEP_FAILED ? "failed"
                                                  : "outcome unknown");
    append_range(report, done + is_claimed + 1, count - done - is_claimed,
                 shipment_is_under_way(shipment) ? "to follow" : "not sent");
    if (is_claimed && !is_in_flight(batch, next))
        explain_stop(report, batch, done + 1);
    return g_string_free(report, FALSE);
}

char *shipment_called(const struct shipment *shipment)
{
    guint end = MIN(shipment->first_called + shipment->called_count, shipment->batch->steps->len);
    return shipment->called_count ? batch_summary(shipment->batch, shipment->first_called, end)
                                  : NULL;
}

static bool load(sqlite3 *db, void *data, GError **error)
{
    struct shipment *shipment = data;
    return batch_load(db, shipment->batch, error);
}

static bool hold(sqlite3 *db, void *data, GError **error)
{
    struct shipment *shipment = data;
    return batch_hold(db, shipment->batch, error);
}

static bool discard(sqlite3 *db, void *data, GError **error)
{
    struct shipment *shipment = data;
    return batch_discard(db, shipment->batch, error) && batch_load(db, shipment->batch, error);
}

static void on_stored(const GError *error, void *data)
{
    struct shipment *shipment = data;
    shipment->done(error, shipment->user);
}

static void store(struct shipment *shipment, db_work_fn *work, store_done_fn *done, void *user)
{
    shipment->done = done;
    shipment->user = user;
    ledger_write_durably(broker_ledger(shipment->terms.broker), work, on_stored, shipment);
}

void shipment_load(struct shipment *shipment, store_done_fn *done, void *user)
{
    store(shipment, load, done, user);
}

void shipment_discard(struct shipment *shipment, store_done_fn *done, void *user)
{
    store(shipment, discard, done, user);
}

static void start_step(struct shipment *shipment, struct call_order order, call_done_fn *on_done)
{
    const struct batch_step *step = batch_step(shipment->batch, shipment->at);
    g_autoptr(yyjson_doc) arguments = json_new("%r", step->arguments);
    order.tool = step->tool;
    order.arguments = yyjson_doc_get_root(arguments);
    order.step = shipment->at + 1;
    call_start(&order, on_done, shipment);
}

static void on_decided(const struct approval *approval, void *data)
{
    struct shipment *shipment = data;
    shipment->approval = (struct approval){NULL, g_strdup(approval->how), g_strdup(approval->who)};
    if (approval->error)
        shipment->done(approval->error, shipment->user);
    else
        store(shipment, hold, shipment->done, shipment->user);
}

static void ask(struct shipment *shipment)
{
    const struct batch *batch = shipment->batch;
    guint first = count_done(batch), count = batch->steps->len - first;
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *calls = yyjson_mut_arr(doc);
    for (guint i = first; i < batch->steps->len; i++)
        yyjson_mut_arr_append(calls, json_build(doc, "{tool: %s, arguments: %r}",
                                                batch_step(batch, i)->tool,
                                                batch_step(batch, i)->arguments));
    g_autofree char *text = json_write_built(calls);
    g_autoptr(yyjson_doc) subject = json_parse(text, strlen(text), NULL);

    g_autofree char *summary = batch_summary(batch, first, batch->steps->len);
    g_autofree char *action =
        g_strdup_printf("Send %u call%s staged by %s (%s)", count, text_plural(count),
                        store_name(batch->run_id).text, summary);
    struct question question = {action, yyjson_doc_get_root(subject),
                                g_checksum_get_string(shipment->binding)};
    approval_ask(shipment->terms.broker, &shipment->terms.caller, &question, on_decided, shipment);
}

static void check_step(struct shipment *shipment);

static void on_checked(const struct call_result *result, void *data)
{
    struct shipment *shipment = data;
    if (result->error) {
        g_autoptr(GError) error = g_error_copy(result->error);
        g_prefix_error(&error, "nothing was sent, because of #%u: ", shipment->at + 1);
        shipment->done(error, shipment->user);
        return;
    }
    g_checksum_update(shipment->binding, (const guchar *)result->binding, -1);
    shipment->needs_approval |= result->class == CLASS_ASK;

    if (++shipment->at < shipment->batch->steps->len)
        check_step(shipment);
    else if (shipment->needs_approval)
        ask(shipment);
    else
        store(shipment, hold, shipment->done, shipment->user);
}

static void check_step(struct shipment *shipment)
{
    struct call_order order = shipment->terms;
    order.only_check = true;
    start_step(shipment, order, on_checked);
}

void shipment_approve(struct shipment *shipment, store_done_fn *done, void *user)
{
    shipment->done = done;
    shipment->user = user;
    shipment->at = count_done(shipment->batch);
    check_step(shipment);
}

static void send_step(struct shipment *shipment);

/* If the ledger cannot be read, what we saw ourselves stands. */
static void on_reloaded(const GError *ignored, void *data)
{
    struct shipment *shipment = data;
    shipment->done(shipment->stopped_by, shipment->user);
}

static void on_step_sent(const struct call_result *result, void *data)
{
    struct shipment *shipment = data;
    if (result->outcome != CALL_NOT_SENT) {
        shipment->called_count++;
        batch_mark(shipment->batch, shipment->at, call_step_state(result->outcome), result->error);
    }
    if (result->error)
        shipment->stopped_by = g_error_copy(result->error);
    else
        shipment->on_sent(++shipment->at, result, shipment->user);

    /* The report comes from the ledger, which is what later requests will go by. */
    if (result->error || shipment->at == shipment->batch->steps->len)
        ledger_write(broker_ledger(shipment->terms.broker), load, on_reloaded, shipment);
    else
        send_step(shipment);
}

static void send_step(struct shipment *shipment)
{
    struct call_order order = shipment->terms;
    order.batch = shipment->batch;
    order.approval = shipment->needs_approval ? &shipment->approval : NULL;
    start_step(shipment, order, on_step_sent);
}

void shipment_send(struct shipment *shipment, shipment_sent_fn *on_sent, store_done_fn *done,
                   void *user)
{
    shipment->on_sent = on_sent;
    shipment->done = done;
    shipment->user = user;
    shipment->at = shipment->first_called = count_done(shipment->batch);
    send_step(shipment);
}
