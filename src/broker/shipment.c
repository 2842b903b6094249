#include "broker/shipment.h"

#include "base/text.h"
#include "broker/ledger.h"

struct shipment {
    struct call_order terms; /* what all of its calls share */
    struct batch *batch;
    guint at; /* the index of the step being checked or sent */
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
        .batch = batch_new(broker_project(broker)->root, caller->name, run_id),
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

bool shipment_is_ready(const struct shipment *shipment)
{
    const struct batch *batch = shipment->batch;
    return batch->state == BATCH_OPEN && !shipment_is_complete(shipment) &&
           batch_step(batch, count_done(batch))->state == STEP_STAGED;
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

char *shipment_report(const struct shipment *shipment)
{
    const struct batch *batch = shipment->batch;
    guint done = count_done(batch);
    const struct batch_step *next = done < batch->steps->len ? batch_step(batch, done) : NULL;
    bool has_stopped = next && next->state != STEP_STAGED;

    GString *report = g_string_new(NULL);
    g_string_printf(report, "Batch %s:", store_name(batch->run_id).text);
    append_range(report, 1, done, "done");
    if (has_stopped)
        append_range(report, done + 1, 1,
                     next->state == STEP_FAILED ? "failed" : "outcome unknown");
    append_range(report, done + has_stopped + 1, batch->steps->len - done - has_stopped,
                 "not sent");
    if (has_stopped)
        text_append_line(report,
                         "#%u %s: %s\nThis batch will send nothing more; stage again what is still "
                         "needed",
                         done + 1, next->tool,
                         next->error
                             ?: "it may have been sent, and no answer is on record; check "
                                "whether it took effect");
    return g_string_free(report, FALSE);
}

static bool load(sqlite3 *db, void *data, GError **error)
{
    struct shipment *shipment = data;
    return batch_load(db, shipment->batch, error);
}

static bool discard(sqlite3 *db, void *data, GError **error)
{
    struct shipment *shipment = data;
    return batch_discard(db, shipment->batch, error) && batch_load(db, shipment->batch, error);
}

static void on_stored(const GError *error, void *data)
{
    struct shipment *shipment = data;
    shipment->done(error ?: shipment->stopped_by, shipment->user);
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
    shipment->done(approval->error, shipment->user);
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

    g_autofree char *summary = batch_summary(batch, first);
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
        shipment->done(NULL, shipment->user);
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

static void on_step_sent(const struct call_result *result, void *data)
{
    struct shipment *shipment = data;
    if (result->error)
        shipment->stopped_by = g_error_copy(result->error);
    else
        shipment->on_sent(++shipment->at, result, shipment->user);

    /* The report comes from the ledger, where another request may have had a hand. */
    if (result->error || shipment->at == shipment->batch->steps->len)
        store(shipment, load, shipment->done, shipment->user);
    else
        send_step(shipment);
}

static void send_step(struct shipment *shipment)
{
    struct call_order order = shipment->terms;
    order.batch = shipment->batch->id;
    order.approval = shipment->needs_approval ? &shipment->approval : NULL;
    start_step(shipment, order, on_step_sent);
}

void shipment_send(struct shipment *shipment, shipment_sent_fn *on_sent, store_done_fn *done,
                   void *user)
{
    shipment->on_sent = on_sent;
    shipment->done = done;
    shipment->user = user;
    shipment->at = count_done(shipment->batch);
    send_step(shipment);
}
