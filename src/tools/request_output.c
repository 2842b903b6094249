/* Replies with what a run produced. Short output goes back at once and is recorded afterwards.
 * Long output is previewed and recorded first, since its reply promises that it can be searched. */
#include "base/text.h"
#include "platform/fd.h"
#include "preview/preview.h"
#include "store/run_record.h"
#include "tools/request.h"

#include <fcntl.h>

struct keeping {
    struct request *request;
    struct spool *output;
    GPtrArray *images;
    struct run_record record;
    GStringChunk *strings; /* the record's */

    int fd;
    struct store_name name;
    struct preview_options options;
    char *status;
    char *preview;
    GError *error;
};

static void start_preview(struct keeping *keeping);

static const char *keep_string(struct keeping *keeping, const char *text)
{
    return text ? g_string_chunk_insert(keeping->strings, text) : NULL;
}

static void finish(struct keeping *keeping)
{
    if (keeping->preview)
        request_send(keeping->request, g_string_new(keeping->preview), keeping->images);
    else
        request_fail(keeping->request, keeping->error);

    spool_free(keeping->output);
    g_clear_pointer(&keeping->images, g_ptr_array_unref);
    g_string_chunk_free(keeping->strings);
    fd_close(&keeping->fd);
    g_free(keeping->status);
    g_free(keeping->preview);
    g_clear_error(&keeping->error);
    g_free(keeping);
}

static void give_up_storing(struct keeping *keeping, const GError *error)
{
    request_note(keeping->request, "not stored: %s", error->message);
    keeping->options.source = NULL;
}

static void on_recorded(const GError *error, void *data)
{
    struct keeping *keeping = data;
    if (!error || !keeping->preview) {
        finish(keeping);
        return;
    }
    /* That preview ends in a search that would find nothing. */
    give_up_storing(keeping, error);
    start_preview(keeping);
}

static void make_preview(void *data)
{
    struct keeping *keeping = data;
    g_free(keeping->preview);
    keeping->preview = preview_make(keeping->fd, &keeping->options, &keeping->error);
}

static void on_previewed(void *data)
{
    struct keeping *keeping = data;
    keeping->record.reply = keeping->preview ?: "";
    if (keeping->options.source)
        run_record_save(keeping->request->workspace->store, &keeping->record, on_recorded, keeping);
    else
        finish(keeping);
}

static void start_preview(struct keeping *keeping)
{
    g_free(keeping->status);
    keeping->status = request_status(keeping->request);
    keeping->options.status = *keeping->status ? keeping->status : NULL;
    loop_work(make_preview, on_previewed, keeping);
}

static void on_flushed(const struct spooled *spooled, void *user)
{
    struct keeping *keeping = user;
    keeping->fd = fcntl(spooled->fd, F_DUPFD_CLOEXEC, 3);
    keeping->record.file = keep_string(keeping, spooled->path);
    keeping->record.bytes = spooled->bytes;
    keeping->record.checksum = spooled->checksum;
    keeping->options.stderr_start = spooled->stderr_start;
    if (spooled->dropped_bytes)
        request_note(keeping->request, "the first %s are lost",
                     text_size(spooled->dropped_bytes).text);
    if (spooled->fault && keeping->options.source)
        give_up_storing(keeping, spooled->fault);
    start_preview(keeping);
}

static void reply_with_preview(struct request *request, const struct outcome *outcome,
                               const struct run_record *record, const GError *id_fault)
{
    struct keeping *keeping = g_new(struct keeping, 1);
    *keeping = (struct keeping){
        .request = request,
        .output = outcome->output,
        .images = outcome->images ? g_ptr_array_ref(outcome->images) : NULL,
        .record = *record,
        .strings = g_string_chunk_new(512),
        .name = store_name(record->id),
        .options = {.max_bytes = request->config->limits.preview_bytes,
                    .source = keeping->name.text,
                    .intent = request_string(request, "intent"),
                    .failed = outcome->failed,
                    .is_binary = record->is_binary,
                    .cancel = request->origin.cancel},
    };
    keeping->record.language = keep_string(keeping, record->language);
    keeping->record.script = keep_string(keeping, record->script);
    keeping->record.ending = keep_string(keeping, record->ending);
    if (id_fault)
        give_up_storing(keeping, id_fault);
    spool_flush(outcome->output, on_flushed, keeping);
}

/* The output as safe text, if all of it can go in the reply. */
static GString *whole_output(struct request *request, const GString *output)
{
    const struct limits *limits = &request->config->limits;
    size_t room = request_string(request, "intent") ? limits->preview_bytes : limits->reply_bytes;
    if (!output || output->len > room)
        return NULL;
    g_autoptr(GString) safe = g_string_sized_new(output->len);
    size_t invalid = text_append_safe(safe, output->str, output->len);
    if (safe->len > room)
        return NULL;
    if (invalid)
        request_note(request, "\uFFFD stands for invalid UTF-8 (%zu B)", invalid);
    return g_steal_pointer(&safe);
}

void request_reply_outcome(struct request *request, const struct outcome *outcome)
{
    struct workspace *workspace = request->workspace;
    const GString *output = spool_end(outcome->output);
    g_autoptr(GError) id_fault = NULL;
    struct run_record record = {
        .id = outcome->id ?: store_new_id(workspace->store, &id_fault),
        .caller = workspace->caller,
        .tool = request->tool->name,
        .language = outcome->language,
        .script = outcome->script,
        .ending = outcome->ending,
        .failed = outcome->failed,
        .duration_ms = outcome->duration_ms,
        .output_bytes = spool_produced_bytes(outcome->output),
        .is_binary = spool_is_binary(outcome->output),
    };

    /* How it ended comes first among the notes, so that no number of them can crowd it out. */
    bool is_silent = output && output->len == 0 && !(outcome->images && outcome->images->len);
    if (outcome->failed || is_silent) {
        g_autofree char *line =
            g_strconcat(outcome->ending, outcome->failed ? "" : ", no output", "\n", NULL);
        g_string_prepend(request->notes, line);
    }
    request->failed = outcome->failed;
    request->produced_bytes = record.output_bytes;

    g_autoptr(GString) whole = record.is_binary ? NULL : whole_output(request, output);
    if (!whole) {
        reply_with_preview(request, outcome, &record, id_fault);
        return;
    }
    if (id_fault)
        request_note(request, "not stored: %s", id_fault->message);
    GString *reply = request_compose(request, whole->str, whole->len);
    record.reply = reply->str;
    record.text = output->str;
    record.bytes = output->len;
    if (record.id)
        run_record_save(workspace->store, &record, NULL, NULL);
    request_send(request, reply, outcome->images);
    spool_free(outcome->output);
}
