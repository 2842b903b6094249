/* One run of a script, from its launch to the end of its output. */
#pragma once

#include "base/cancel.h"
#include "run/workspace.h"
#include "store/spool.h"

enum {
    RUN_MAX_TIMEOUT_MS = 600000
}; /* except for a job */

struct run;

/* Copied by run_start(). */
struct script {
    const char *language; /* NULL for the isolate */
    const char *code;
    size_t code_length;
    const char *file;  /* a path or a stored id, for CTX_FILE; or NULL */
    const char *cwd;   /* or NULL for the project's folder */
    gint64 timeout_ms; /* 0 for none */
    bool background;
    enum sandbox_mode mode; /* already approved, as is `network` */
    char **network;
};

struct run_result {
    char *ending; /* "exit 3", "TIMEOUT: ..." */
    bool failed;
    GString *notes;    /* lines for the reply: a blocked host, writes made or staged... */
    GPtrArray *images; /* of MCP image blocks, as JSON text */
    gint64 duration_ms;
};

struct run_events {
    void (*on_start)(int pid, void *user); /* may be NULL */
    void (*on_output)(void *user);         /* may be NULL */

    /* Fires once, after exit and the end of output. The run is freed when it returns. */
    void (*on_done)(const struct run_result *result, void *user);
};

/* Output goes to `output`, which must outlive the run. `id` is the run's in the store, or 0 if the
 * store gave none. Returns NULL if it cannot start at all. */
struct run *run_start(struct workspace *workspace, const struct script *script, gint64 id,
                      struct spool *output, const struct run_events *events, void *user,
                      GError **error);

/* Kills the whole tree, with `reason` as the run's ending; on_done follows. */
void run_stop(struct run *run, const char *reason);

/* Adds to `notes` the lines that there are so far, which the result will then leave out. */
void run_take_notes(struct run *run, GString *notes);
