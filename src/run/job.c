#include "run/job.h"

#include "base/text.h"
#include "store/run_record.h"

enum {
    MAX_JOBS = 100
}; /* running or remembered */

struct job *job_ref(struct job *job)
{
    return g_rc_box_acquire(job);
}

static void job_clear(void *data)
{
    struct job *job = data;
    spool_free(job->output);
    g_string_free(job->notes, TRUE);
    g_free(job->language);
    g_free(job->script);
    g_free(job->ending);
    g_free(job->reply);
}

void job_unref(struct job *job)
{
    g_rc_box_release_full(job, job_clear);
}

void job_observe(struct job *job, struct job_observer *observer, loop_fn *fn, void *data)
{
    *observer = (struct job_observer){.link.data = data, .fn = fn};
    g_queue_push_tail_link(&job->observers, &observer->link);
}

void job_unobserve(struct job *job, struct job_observer *observer)
{
    g_queue_unlink(&job->observers, &observer->link);
}

static void tell_observers(void *data)
{
    struct job *job = data;
    for (GList *link = job->observers.head, *next; link; link = next) {
        next = link->next;
        ((struct job_observer *)link)->fn(link->data);
    }
}

static void save(struct job *job, store_done_fn *done, void *data)
{
    struct run_record record = {
        .id = job->id,
        .caller = job->workspace->caller,
        .tool = "ctx_execute",
        .language = job->language,
        .script = job->script,
        .ending = job->is_over ? job->ending : "running",
        .failed = job->failed,
        .duration_ms = job->duration_ms,
        .output_bytes = spool_produced_bytes(job->output),
        .reply = job->reply ?: "",
        .bytes = job->stored_bytes,
        .checksum = job->stored_checksum,
        .is_binary = spool_is_binary(job->output),
        .is_growing = !job->is_over,
    };
    run_record_save(job->workspace->store, &record, done, data);
}

void job_record(struct job *job, const char *reply, store_done_fn *done, void *data)
{
    job->reply = g_strdup(reply);
    save(job, done, data);
}

static void on_start(int pid, void *user)
{
    struct job *job = user;
    job->pid = pid;
    tell_observers(job);
}

static void on_flushed(const struct spooled *spooled, void *user)
{
    struct job *job = user;
    job->is_over = true;
    job->stored_bytes = spooled->path ? spooled->bytes : 0;
    job->stored_checksum = spooled->checksum;
    if (job->reply)
        save(job, NULL, NULL);
    tell_observers(job);
}

static void on_done(const struct run_result *result, void *user)
{
    struct job *job = user;
    job->run = NULL;
    job->ending = g_strdup(result->ending);
    job->failed = result->failed;
    job->duration_ms = result->duration_ms;
    g_string_append(job->notes, result->notes->str);
    spool_end(job->output);
    spool_flush(job->output, on_flushed, job);
}

static bool make_room(struct workspace *workspace, GError **error)
{
    GPtrArray *jobs = workspace->jobs;
    for (guint i = 0; i < jobs->len && jobs->len >= MAX_JOBS; i++)
        if (((struct job *)jobs->pdata[i])->is_over)
            g_ptr_array_remove_index(jobs, i);
    return jobs->len < MAX_JOBS ||
           fail(error, ERROR_PROCESS_LIMIT, "%d jobs are running; stop one with ctx_job", MAX_JOBS);
}

struct job *job_start(struct workspace *workspace, const struct script *script, GError **error)
{
    static const struct run_events events = {on_start, tell_observers, on_done};
    gint64 id = make_room(workspace, error) ? store_new_id(workspace->store, error) : 0;
    if (!id)
        return NULL;

    struct job *job = g_rc_box_new0(struct job);
    *job = (struct job){
        .workspace = workspace,
        .id = id,
        .language = g_strdup(script->language),
        .script = g_strdup(script->code),
        .started_ms = clock_steady_ms(),
        .output = spool_new(workspace->store, workspace->config->limits.output_mb << 20),
        .notes = g_string_new(NULL),
    };
    job->run = run_start(workspace, script, id, job->output, &events, job, error);
    if (!job->run) {
        job_unref(job);
        return NULL;
    }
    spool_publish(job->output, id);
    g_ptr_array_add(workspace->jobs, job);
    return job;
}

struct job *job_find(struct workspace *workspace, const char *name, GError **error)
{
    g_autofree char *with_prefix = g_strconcat("r", name, NULL);
    gint64 id = store_parse_id(name) ?: store_parse_id(with_prefix);
    for (guint i = 0; i < workspace->jobs->len; i++)
        if (((struct job *)workspace->jobs->pdata[i])->id == id)
            return workspace->jobs->pdata[i];

    g_autofree char *shown = text_excerpt(name, 40);
    fail(error, ERROR_NOT_FOUND,
         "this server has no job %s; ctx_job({}) lists jobs, and ctx_search reads older output",
         shown);
    return NULL;
}

char *job_take_notes(struct job *job)
{
    if (job->run)
        run_take_notes(job->run, job->notes);
    char *notes = g_strdup(job->notes->str);
    g_string_truncate(job->notes, 0);
    return notes;
}

void job_stop(struct job *job, const char *reason)
{
    if (job->run)
        run_stop(job->run, reason);
}
