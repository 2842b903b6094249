#include "broker/batch_report.h"

#include "base/text.h"

/* Steps are claimed in order, so those that are done come first. */
guint batch_count_done(const struct batch *batch)
{
    guint count = 0;
    while (count < batch->steps->len && batch_step(batch, count)->state == STEP_DONE)
        count++;
    return count;
}

bool batch_is_complete(const struct batch *batch)
{
    return batch_count_done(batch) == batch->steps->len;
}

/* The first step that is not done, or NULL. */
static const struct batch_step *next_step(const struct batch *batch)
{
    guint done = batch_count_done(batch);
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

bool batch_is_under_way(const struct batch *batch)
{
    return can_go_on(batch) && batch->is_held_elsewhere;
}

bool batch_is_ready(const struct batch *batch)
{
    return can_go_on(batch) && !batch->is_held_elsewhere;
}

bool batch_has_stopped(const struct batch *batch)
{
    const struct batch_step *next = next_step(batch);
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

char *batch_report(const struct batch *batch)
{
    guint done = batch_count_done(batch), count = batch->steps->len;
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
                 batch_is_under_way(batch) ? "to follow" : "not sent");
    if (is_claimed && !is_in_flight(batch, next))
        explain_stop(report, batch, done + 1);
    return g_string_free(report, FALSE);
}

const char *batch_why_nothing_is_sent(const struct batch *batch, bool discards)
{
    if (batch_is_complete(batch))
        return discards ? "CONFLICT: too late to discard; every call was sent"
                        : "Already applied; nothing was sent again";
    if (batch->state == BATCH_VOID)
        return "OUTCOME_UNKNOWN: the audit log lost records, so these calls may have been sent "
               "already, and were not sent now; check which took effect before repeating any";
    if (batch_is_under_way(batch))
        return "CONFLICT: another request is still sending this batch, and nothing was sent twice. "
               "Do not stage its calls anew; repeat this ctx_apply later for the outcome";
    if (discards)
        return "Discarded the calls that were not sent";
    if (batch->state == BATCH_FAILED)
        return "DENIED: the script failed, so what it staged may be incomplete and cannot be "
               "applied; mend the script and run it again";
    return batch->state == BATCH_DISCARDED
               ? "CONFLICT: this batch was discarded"
               : "CONFLICT: this batch stopped earlier; nothing was sent again";
}

void batch_explain_fate(const struct batch *batch, GString *text)
{
    struct store_name run = store_name(batch->run_id);
    text_append_line(text, "NOT_FOUND: the batch %s %s%s, and nothing was sent now. ", run.text,
                     g_str_equal(batch->fate, "expired") ? "has " : "was ", batch->fate);
    if (batch->claimed_count == 0)
        g_string_append(text, "None of its calls was ever sent");
    else
        g_string_append_printf(text,
                               "%d of its %d call%s may have been sent earlier; "
                               "`sluice audit --run %s` has the outcomes",
                               batch->claimed_count, batch->step_count,
                               text_plural(batch->step_count), run.text);
}
