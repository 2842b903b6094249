#include "base/cancel.h"

void cancel_hook(struct cancel *cancel, struct cancel_hook *hook, loop_fn *fn, void *data)
{
    if (!cancel)
        return;
    *hook = (struct cancel_hook){.cancel = cancel, .link.data = data, .fn = fn};
    g_queue_push_tail_link(&cancel->hooks, &hook->link);
}

void cancel_unhook(struct cancel_hook *hook)
{
    if (hook->cancel)
        g_queue_unlink(&g_steal_pointer(&hook->cancel)->hooks, &hook->link);
}

void cancel_fire(struct cancel *cancel)
{
    g_atomic_int_set(&cancel->fired, true);
    for (GList *link; (link = cancel->hooks.head);) {
        struct cancel_hook *hook = G_STRUCT_MEMBER_P(link, -offsetof(struct cancel_hook, link));
        cancel_unhook(hook);
        hook->fn(link->data);
    }
}

bool cancel_check(const struct cancel *cancel, GError **error)
{
    return !cancel || !g_atomic_int_get(&cancel->fired) ||
           fail(error, ERROR_CANCELLED, "the request was cancelled");
}
