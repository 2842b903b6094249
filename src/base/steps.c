#include "base/steps.h"

static void work(void *data)
{
    struct steps *steps = data;
    steps->next[-1].on_thread(steps->owner);
}

/* Returns true at the end of the table, and false at a step that waits. */
static bool advance(struct steps *steps)
{
    while (steps->next->run || steps->next->on_thread) {
        const struct step *step = steps->next++;
        if ((steps->error && !step->despite_error) || (step->when && !step->when(steps->owner)))
            continue;
        if (step->on_thread)
            loop_work(work, steps_resume, steps);
        if (step->on_thread || !step->run(steps->owner))
            return false;
    }
    return true;
}

void steps_start(struct steps *steps, const struct step *table, loop_fn *finish, void *owner)
{
    *steps = (struct steps){table, finish, owner};
    if (advance(steps))
        loop_defer(finish, owner);
}

void steps_resume(void *steps)
{
    steps_resume_with(NULL, steps);
}

void steps_resume_with(const GError *error, void *steps)
{
    struct steps *waiting = steps;
    if (error && !waiting->error)
        waiting->error = g_error_copy(error);
    if (advance(waiting))
        waiting->finish(waiting->owner);
}

void steps_repeat(struct steps *steps)
{
    steps->next--;
}
