/* A run in the background. Its output is in the store from the start, and it ends with the server.
 */
#pragma once

#include "run/run.h"

struct job {
    struct workspace *workspace;
    gint64 id;
    int pid; /* 0 if it never started */
    char *language;
    char *script;
    gint64 started_ms;
    struct spool *output;
    gint64 read_bytes; /* of the output, counting any that was dropped */

    struct run *run; /* NULL once it has ended */
    char *ending;
    bool failed;
    gint64 duration_ms;
    GString *notes; /* not yet shown */
    char *reply;    /* what the model was told when it started */
    gint64 stored_bytes;
    guint64 stored_checksum;
    bool is_over; /* it has ended, and all its output has been written */

    GQueue observers; /* of struct job_observer */
};

/* Embedded in whoever waits. `fn` is called after new output, and when the job starts or is over;
 * it may remove its own observer, and no other. */
struct job_observer {
    GList link;
    loop_fn *fn;
};
void job_observe(struct job *job, struct job_observer *observer, loop_fn *fn, void *data);
void job_unobserve(struct job *job, struct job_observer *observer);

/* The job belongs to the workspace, which forgets it long after it is over. */
struct job *job_start(struct workspace *workspace, const struct script *script, GError **error);
struct job *job_find(struct workspace *workspace, const char *name, GError **error);

/* Records the job as it stands, so that it can be searched. */
void job_record(struct job *job, const char *reply, store_done_fn *done, void *data);

/* The lines for a reply that have not been taken yet; often none. */
char *job_take_notes(struct job *job);

/* Harmless if it has ended. */
void job_stop(struct job *job, const char *reason);

struct job *job_ref(struct job *job);
void job_unref(struct job *job);
