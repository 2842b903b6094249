#include "upstream/code_guard.h"

#include "access/write_log.h"
#include "base/text.h"

enum {
    MIN_REST_MS = 100,
    LONG_REST_MS = 1000, /* while no script could ever write where its code is */
    REST_FACTOR = 20,    /* so that watching much code takes little of a core */
};

struct code_guard {
    const struct mcp_endpoint *endpoint;
    loop_fn *on_suspect; /* NULL once closed */
    void *user;
    struct timer timer;
    bool has_passed;
    gint64 needless_at_size; /* of the write log; or -1 */

    struct work_queue queue;
    GStrv folders;    /* the queue's own, as is the next: the writable ones that hold its code */
    char *clean_mark; /* how those stood before the last review, if that found nothing */
};

struct guard_check {
    struct code_guard *guard;
    char *approved;
    code_guard_fn *on_checked;
    void *user;
    struct code_review review;
    gint64 log_size, duration_ms;
    bool is_skipped;
};

struct code_guard *code_guard_new(const struct mcp_endpoint *endpoint, loop_fn *on_suspect,
                                  void *user)
{
    struct code_guard *guard = g_rc_box_new(struct code_guard);
    *guard = (struct code_guard){mcp_endpoint_ref(endpoint), on_suspect, user,
                                 .timer.is_background = true, .needless_at_size = -1};
    return guard;
}

static void guard_clear(void *data)
{
    struct code_guard *guard = data;
    mcp_endpoint_unref(guard->endpoint);
    g_strfreev(guard->folders);
    g_free(guard->clean_mark);
}

void code_guard_close(struct code_guard *guard)
{
    if (!guard)
        return;
    guard->on_suspect = NULL;
    timer_stop(&guard->timer);
    g_rc_box_release_full(guard, guard_clear);
}

const struct mcp_endpoint *code_guard_endpoint(const struct code_guard *guard)
{
    return guard->endpoint;
}

bool code_guard_is_needless(const struct code_guard *guard)
{
    return guard->needless_at_size == write_log_size();
}

/* NULL while scripts can write in any of the folders. */
static char *mark_of(char *const *folders, gint64 log_size)
{
    g_autoptr(GString) all = g_string_new(NULL);
    g_string_printf(all, "%" G_GINT64_FORMAT, log_size);
    each_string(folder, folders) {
        g_autofree char *mark = write_log_mark(folder, folders);
        if (!mark)
            return NULL;
        g_string_append_printf(all, " %s %s", folder, mark);
    }
    return g_strdup(all->str);
}

static void review(void *data)
{
    struct guard_check *check = data;
    struct code_guard *guard = check->guard;
    gint64 start_ms = clock_steady_ms();
    check->log_size = write_log_size();
    g_autofree char *mark = mark_of(guard->folders, check->log_size);
    check->is_skipped = guard->folders && mark && g_strcmp0(mark, guard->clean_mark) == 0;
    if (check->is_skipped)
        return;

    code_review_run(&check->review, guard->endpoint, NULL, check->approved);
    g_strfreev(guard->folders);
    g_free(guard->clean_mark);
    guard->folders = g_strdupv(check->review.folders);
    guard->clean_mark = code_review_is_clean(&check->review) ? g_steal_pointer(&mark) : NULL;
    check->duration_ms = clock_steady_ms() - start_ms;
}

static void on_rested(void *data)
{
    struct code_guard *guard = data;
    if (code_guard_is_needless(guard))
        timer_start(&guard->timer, LONG_REST_MS, on_rested, guard);
    else
        code_guard_check(guard, NULL, NULL, NULL);
}

static void on_reviewed(void *data)
{
    g_autofree struct guard_check *check = data;
    struct code_guard *guard = check->guard;
    bool had_passed = guard->has_passed;
    guard->has_passed = code_review_is_clean(&check->review);
    bool is_needless = !check->is_skipped && !check->review.folders;
    guard->needless_at_size = is_needless ? check->log_size : -1;

    if (guard->on_suspect && guard->has_passed)
        timer_start(&guard->timer, MAX(MIN_REST_MS, check->duration_ms * REST_FACTOR), on_rested,
                    guard);
    else if (guard->on_suspect && had_passed)
        guard->on_suspect(guard->user);
    if (check->on_checked)
        check->on_checked(&check->review, check->user);
    code_review_clear(&check->review);
    g_free(check->approved);
    g_rc_box_release_full(guard, guard_clear);
}

void code_guard_check(struct code_guard *guard, const char *approved, code_guard_fn *on_checked,
                      void *user)
{
    struct guard_check *check = g_new(struct guard_check, 1);
    *check = (struct guard_check){g_rc_box_acquire(guard), g_strdup(approved), on_checked, user};
    timer_stop(&guard->timer);
    loop_work_in(&guard->queue, review, on_reviewed, check);
}
