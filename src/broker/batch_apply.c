#include "broker/batch_apply.h"

#include "base/text.h"

struct batch_apply {
    struct call_order terms; /* what all of its calls share */
    struct batch *batch;
    guint at; /* the index of the step being checked or sent */
    guint first_called, called_count;
    store_done_fn *done;
    batch_apply_sent_fn *on_sent;
    void *user;

    GChecksum *binding;
    bool needs_approval;
    struct approval approval;
    GError *stopped_by;
};

struct batch_apply *batch_apply_new(struct broker *broker, const struct caller *caller,
                                    gint64 run_id)
{
    struct batch_apply *apply = g_new(struct batch_apply, 1);
    *apply = (struct batch_apply){
        .terms = {broker_ref(broker), *caller, CALL_SCOPE_DIRECT, run_id},
        .batch = batch_new(broker_project(broker), caller->name, caller->is_remote, run_id),
        .binding = g_checksum_new(G_CHECKSUM_SHA256),
    };
    return apply;
}

void batch_apply_free(struct batch_apply *apply)
{
    broker_unref(apply->terms.broker);
    batch_free(apply->batch);
    g_checksum_free(apply->binding);
    g_free((char *)apply->approval.how);
    g_free((char *)apply->approval.who);
    g_clear_error(&apply->stopped_by);
    g_free(apply);
}

const struct batch *batch_apply_batch(const struct batch_apply *apply)
{
    return apply->batch;
}

/* Steps are claimed in order, so those that are done come first. */
static guint count_done(const struct batch *batch)
{
    guint count = 0;
    while (count < batch->steps->len && batch_step(batch, count)->state == STEP_DONE)
        count++;
    return count;
}

bool batch_apply_is_complete(const struct batch_apply *apply)
{
    return count_done(apply->batch) == apply->batch->steps->len;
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

bool batch_apply_is_under_way(const struct batch_apply *apply)
{
    return can_go_on(apply->batch) && apply->batch->is_held_elsewhere;
}

bool batch_apply_is_ready(const struct batch_apply *apply)
{
    return can_go_on(apply->batch) && !apply->batch->is_held_elsewhere;
}

bool batch_apply_has_stopped(const struct batch_apply *apply)
{
    const struct batch_step *next = next_step(apply->batch);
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

char *batch_apply_report(const struct batch_apply *apply)
{
    const struct batch *batch = apply->batch;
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
                 batch_apply_is_under_way(apply) ? "to follow" : "not sent");
    if (is_claimed && !is_in_flight(batch, next))
        explain_stop(report, batch, done + 1);
    return g_string_free(report, FALSE);
}

char *batch_apply_called(const struct batch_apply *apply)
{
    guint end = MIN(apply->first_called + apply->called_count, apply->batch->steps->len);
    return apply->called_count ? batch_summary(apply->batch, apply->first_called, end) : NULL;
}

void batch_apply_load(struct batch_apply *apply, store_done_fn *done, void *user)
{
    batch_load(broker_audit_db(apply->terms.broker), apply->batch, done, user);
}

void batch_apply_discard(struct batch_apply *apply, store_done_fn *done, void *user)
{
    batch_discard(broker_audit_db(apply->terms.broker), apply->batch, done, user);
}

static void start_step(struct batch_apply *apply, struct call_order order, call_done_fn *on_done)
{
    const struct batch_step *step = batch_step(apply->batch, apply->at);
    g_autoptr(yyjson_doc) arguments = json_new("%r", step->arguments);
    order.tool = step->tool;
    order.arguments = yyjson_doc_get_root(arguments);
    order.step = apply->at + 1;
    call_start(&order, on_done, apply);
}

static void on_decided(const struct approval *approval, void *data)
{
    struct batch_apply *apply = data;
    apply->approval = (struct approval){NULL, g_strdup(approval->how), g_strdup(approval->who)};
    if (approval->error)
        apply->done(approval->error, apply->user);
    else
        batch_hold(broker_audit_db(apply->terms.broker), apply->batch, apply->done, apply->user);
}

static void ask(struct batch_apply *apply)
{
    const struct batch *batch = apply->batch;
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
                                g_checksum_get_string(apply->binding)};
    approval_ask(apply->terms.broker, &apply->terms.caller, &question, on_decided, apply);
}

static void check_step(struct batch_apply *apply);

static void on_checked(const struct call_result *result, void *data)
{
    struct batch_apply *apply = data;
    if (result->error) {
        g_autoptr(GError) error = g_error_copy(result->error);
        g_prefix_error(&error, "nothing was sent, because of #%u: ", apply->at + 1);
        apply->done(error, apply->user);
        return;
    }
    g_checksum_update(apply->binding, (const guchar *)result->binding, -1);
    apply->needs_approval |= result->class == CLASS_ASK;

    if (++apply->at < apply->batch->steps->len)
        check_step(apply);
    else if (apply->needs_approval)
        ask(apply);
    else
        batch_hold(broker_audit_db(apply->terms.broker), apply->batch, apply->done, apply->user);
}

static void check_step(struct batch_apply *apply)
{
    struct call_order order = apply->terms;
    order.only_check = true;
    start_step(apply, order, on_checked);
}

void batch_apply_approve(struct batch_apply *apply, store_done_fn *done, void *user)
{
    apply->done = done;
    apply->user = user;
    apply->at = count_done(apply->batch);
    check_step(apply);
}

static void send_step(struct batch_apply *apply);

/* If the audit database cannot be read, what we saw ourselves stands. */
static void on_reloaded(const GError *ignored, void *data)
{
    struct batch_apply *apply = data;
    apply->done(apply->stopped_by, apply->user);
}

static void on_step_sent(const struct call_result *result, void *data)
{
    struct batch_apply *apply = data;
    if (result->outcome != CALL_NOT_SENT) {
        apply->called_count++;
        batch_mark(apply->batch, apply->at, call_step_state(result->outcome), result->error);
    }
    if (result->error)
        apply->stopped_by = g_error_copy(result->error);
    else
        apply->on_sent(++apply->at, result, apply->user);

    /* The report comes from the audit database, which is what later requests will go by. */
    if (result->error || apply->at == apply->batch->steps->len)
        batch_reload(broker_audit_db(apply->terms.broker), apply->batch, on_reloaded, apply);
    else
        send_step(apply);
}

static void send_step(struct batch_apply *apply)
{
    struct call_order order = apply->terms;
    order.batch = apply->batch;
    order.approval = apply->needs_approval ? &apply->approval : NULL;
    start_step(apply, order, on_step_sent);
}

void batch_apply_send(struct batch_apply *apply, batch_apply_sent_fn *on_sent, store_done_fn *done,
                      void *user)
{
    apply->on_sent = on_sent;
    apply->done = done;
    apply->user = user;
    apply->at = apply->first_called = count_done(apply->batch);
    send_step(apply);
}
