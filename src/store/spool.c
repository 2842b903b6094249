#include "store/spool.h"

#include "base/checksum.h"
#include "base/files.h"
#include "base/text.h"
#include "platform/fd.h"
#include "preview/output_cleaner.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    SAMPLE_BYTES = 4096,   /* that decide between text and binary */
    CHUNK_BYTES = 1 << 20, /* of one write; no less than the largest limits.replyBytes */
    MAX_QUEUED_BYTES = 3 << 20,
    RESCUE_BYTES = 2 << 20, /* kept in memory once the disk has failed */
    PUBLISH_DELAY_MS = 50,
};

#define STDERR_LINE "[stderr]\n"

/* The lane's half of a stream. */
struct spill {
    int fd;
    char *path;
    bool is_published;
    gint64 bytes, dropped_bytes;
    struct checksum *checksum; /* of the file, once it has been written to */
    GError *fault;
    GString *rescued;
};

struct spool_stream {
    enum {
        UNDECIDED,
        TEXT,
        BINARY
    } kind;
    struct output_cleaner cleaner;
    GString *pending;
    bool has_spilled;
    gint64 produced_bytes;
    struct spill spill;
};

struct spool {
    char *folder;
    struct store *store;
    gint64 keep_bytes;
    struct spool_stream out, err;
    bool has_ended;
    gint64 stderr_start; /* the lane's, once spool_end() has returned */

    struct lane lane;
    gint64 queued_bytes;
    struct timer publishing;
    loop_fn *on_drained;
    void *drained_user;
};

/* One piece of work for the lane. */
struct spool_write {
    struct spool *spool;
    struct spill *spill;
    GString *chunk, *unfinished;
    struct spooled result;
    spooled_fn *on_flushed;
    void *user;
};

static int create_file(const char *folder, char **path)
{
    *path = g_build_filename(folder, "XXXXXX", NULL);
    int fd = files_make_folder(folder, NULL) ? g_mkstemp_full(*path, O_RDWR | O_CLOEXEC, 0600) : -1;
    if (fd >= 0)
        flock(fd, LOCK_EX); /* tells the store that it is in use */
    return fd;
}

static bool spill_open(struct spill *spill, const char *folder)
{
    if (spill->fd >= 0)
        return true;
    if (!spill->is_published)
        return (spill->fd = create_file(folder, &spill->path)) >= 0;
    g_autofree char *sources = g_path_get_dirname(spill->path);
    if (files_make_folder(sources, NULL))
        spill->fd = open(spill->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (spill->fd >= 0)
        flock(spill->fd, LOCK_EX);
    return spill->fd >= 0;
}

/* Gives the disk its space back, and carries on with the end of the output in memory. */
static void spill_give_up(struct spill *spill, const char *folder)
{
    fail_errno(&spill->fault, ERROR_STORE_ERROR, "cannot write in %s", folder);
    gint64 wanted = MIN(spill->bytes, RESCUE_BYTES);
    spill->rescued = g_string_set_size(g_string_new(NULL), wanted);
    ssize_t count = fd_read_at(spill->fd, spill->rescued->str, wanted, spill->bytes - wanted);
    g_string_truncate(spill->rescued, MAX(count, 0));
    spill->dropped_bytes += spill->bytes - spill->rescued->len;

    if (spill->fd >= 0)
        unlink(spill->path);
    fd_close(&spill->fd);
}

static void spill_write(struct spill *spill, const char *folder, const char *bytes, size_t length)
{
    if (!spill->fault && spill_open(spill, folder) && fd_write_all(spill->fd, bytes, length)) {
        spill->checksum = spill->checksum ?: checksum_new();
        checksum_add(spill->checksum, bytes, length);
        spill->bytes += length;
        return;
    }
    if (!spill->fault)
        spill_give_up(spill, folder);
    g_string_append_len(spill->rescued, bytes, length);
    size_t excess = spill->rescued->len - MIN(spill->rescued->len, RESCUE_BYTES);
    g_string_erase(spill->rescued, 0, excess);
    spill->dropped_bytes += excess;
    spill->bytes = spill->rescued->len;
}

static void spill_copy(struct spill *to, const char *folder, const struct spill *from, gint64 start)
{
    if (from->fault) {
        spill_write(to, folder, from->rescued->str, from->rescued->len);
        return;
    }
    g_autofree char *buffer = g_malloc(CHUNK_BYTES);
    for (ssize_t count; (count = fd_read_at(from->fd, buffer, CHUNK_BYTES, start)) > 0;) {
        spill_write(to, folder, buffer, count);
        start += count;
    }
}

static void spill_clear(struct spill *spill)
{
    /* Once the store has moved the file away, this finds nothing to remove. */
    if (spill->fd >= 0 && !spill->is_published)
        unlink(spill->path);
    fd_close(&spill->fd);
    g_free(spill->path);
    g_clear_pointer(&spill->checksum, checksum_free);
    g_clear_error(&spill->fault);
    if (spill->rescued)
        g_string_free(spill->rescued, TRUE);
}

/* Replaces the file with its newest bytes. Readers of the old one are not disturbed. */
static void spill_roll(struct spill *spill, const char *folder, gint64 keep_bytes)
{
    struct spill newer = {.fd = -1};
    spill_copy(&newer, folder, spill, spill->bytes - keep_bytes);
    if (!newer.fault && rename(newer.path, spill->path) == 0) {
        fd_close(&spill->fd);
        spill->fd = fd_steal(&newer.fd);
        spill->dropped_bytes += spill->bytes - newer.bytes;
        spill->bytes = newer.bytes;
        checksum_free(spill->checksum);
        spill->checksum = g_steal_pointer(&newer.checksum);
    } else {
        spill_give_up(spill, folder);
    }
    spill_clear(&newer);
}

static void spool_clear(void *data)
{
    struct spool *spool = data;
    spill_clear(&spool->out.spill);
    spill_clear(&spool->err.spill);
    g_string_free(spool->out.pending, TRUE);
    g_string_free(spool->err.pending, TRUE);
    g_free(spool->folder);
}

static void on_step_done(void *data)
{
    g_autofree struct spool_write *step = data;
    struct spool *spool = step->spool;
    if (step->chunk) {
        spool->queued_bytes -= step->chunk->len;
        g_string_free(step->chunk, TRUE);
    }
    if (step->on_flushed) {
        step->result.unfinished = step->unfinished;
        step->on_flushed(&step->result, step->user);
        fd_close(&step->result.fd);
    }
    if (step->unfinished)
        g_string_free(step->unfinished, TRUE);
    if (spool->on_drained && spool->queued_bytes < MAX_QUEUED_BYTES)
        g_steal_pointer (&spool->on_drained)(spool->drained_user);
    g_rc_box_release_full(spool, spool_clear);
}

static void queue_step(struct spool *spool, loop_fn *work, struct spool_write step)
{
    step.spool = g_rc_box_acquire(spool);
    loop_work_in(&spool->lane, work, on_step_done, g_memdup2(&step, sizeof step));
}

static void write_chunk(void *data)
{
    struct spool_write *step = data;
    struct spool *spool = step->spool;
    spill_write(step->spill, spool->folder, step->chunk->str, step->chunk->len);
    if (spool->keep_bytes > 0 && step->spill->bytes > spool->keep_bytes && !step->spill->fault)
        spill_roll(step->spill, spool->folder, spool->keep_bytes / 2);
}

static void decide_kind(struct spool_stream *stream)
{
    if (stream->kind != UNDECIDED || stream->pending->len == 0)
        return;
    g_autoptr(GString) sample = stream->pending;
    stream->pending = g_string_sized_new(sample->len);
    stream->kind =
        output_cleaner_sees_binary(sample->str, MIN(sample->len, SAMPLE_BYTES)) ? BINARY : TEXT;
    if (stream->kind == BINARY)
        g_string_append_len(stream->pending, sample->str, sample->len);
    else
        output_cleaner_feed(&stream->cleaner, stream->pending, sample->str, sample->len);
}

static size_t without_half_character(const GString *text)
{
    const char *end = text->str + text->len;
    const char *last = g_utf8_find_prev_char(text->str, end);
    return last && g_utf8_skip[(guchar)*last] > end - last ? (size_t)(last - text->str) : text->len;
}

/* An unfinished line may yet be redrawn, so it stays behind unless everything is wanted. */
static void send_pending(struct spool *spool, struct spool_stream *stream, bool everything)
{
    decide_kind(stream);
    GString *chunk = stream->pending;
    const char *newline = everything ? NULL : memrchr(chunk->str, '\n', chunk->len);
    size_t length = newline ? (size_t)(newline + 1 - chunk->str) : chunk->len;
    if (!newline && stream->kind == TEXT && !spool->has_ended)
        length = without_half_character(chunk);
    stream->pending = g_string_sized_new(chunk->len >= CHUNK_BYTES ? chunk->allocated_len - 1 : 0);
    g_string_append_len(stream->pending, chunk->str + length, chunk->len - length);
    g_string_truncate(chunk, length);

    if (length > 0)
        stream->cleaner.line_is_gone = chunk->str[length - 1] != '\n';
    stream->has_spilled = true;
    spool->queued_bytes += length;
    queue_step(spool, write_chunk, (struct spool_write){.spill = &stream->spill, .chunk = chunk});
}

static void send_whole_lines(void *data)
{
    struct spool *spool = data;
    decide_kind(&spool->out);
    if (memchr(spool->out.pending->str, '\n', spool->out.pending->len))
        send_pending(spool, &spool->out, false);
}

static bool add(struct spool *spool, struct spool_stream *stream, const char *bytes, size_t length)
{
    stream->produced_bytes += length;
    if (stream->kind == TEXT)
        output_cleaner_feed(&stream->cleaner, stream->pending, bytes, length);
    else
        g_string_append_len(stream->pending, bytes, length);

    if (stream->pending->len >= SAMPLE_BYTES)
        decide_kind(stream);
    if (stream->pending->len > CHUNK_BYTES)
        send_pending(spool, stream, false);
    else if (stream->spill.is_published && !spool->publishing.handle)
        timer_start(&spool->publishing, PUBLISH_DELAY_MS, send_whole_lines, spool);
    return spool->queued_bytes < MAX_QUEUED_BYTES;
}

struct spool *spool_new(struct store *store, gint64 keep_bytes)
{
    struct spool *spool = g_rc_box_new0(struct spool);
    spool->store = store;
    spool->folder = g_build_filename(store_folder(store), "spool", NULL);
    spool->keep_bytes = keep_bytes;
    spool->out = (struct spool_stream){.pending = g_string_new(NULL), .spill.fd = -1};
    spool->err = (struct spool_stream){.pending = g_string_new(NULL), .spill.fd = -1};
    spool->stderr_start = -1;
    return spool;
}

void spool_free(struct spool *spool)
{
    spool->on_drained = NULL;
    timer_stop(&spool->publishing);
    g_rc_box_release_full(spool, spool_clear);
}

bool spool_add(struct spool *spool, const char *bytes, size_t length)
{
    return add(spool, &spool->out, bytes, length);
}

bool spool_add_stderr(struct spool *spool, const char *bytes, size_t length)
{
    return add(spool, &spool->err, bytes, length);
}

void spool_when_drained(struct spool *spool, loop_fn *on_drained, void *user)
{
    spool->on_drained = on_drained;
    spool->drained_user = user;
}

void spool_publish(struct spool *spool, gint64 id)
{
    spool->out.spill.path = store_path(spool->store, id);
    spool->out.spill.is_published = true;
    send_pending(spool, &spool->out, true);
}

static void append_stderr(void *data)
{
    struct spool *spool = ((struct spool_write *)data)->spool;
    spool->stderr_start = spool->out.spill.dropped_bytes + spool->out.spill.bytes;
    spill_write(&spool->out.spill, spool->folder, STDERR_LINE, strlen(STDERR_LINE));
    spill_copy(&spool->out.spill, spool->folder, &spool->err.spill, 0);
}

const GString *spool_end(struct spool *spool)
{
    struct spool_stream *out = &spool->out, *err = &spool->err;
    spool->has_ended = true;
    decide_kind(out);
    decide_kind(err);
    if (err->has_spilled || err->pending->len > 0) {
        size_t length = out->pending->len;
        if (length ? out->pending->str[length - 1] != '\n' : out->cleaner.line_is_gone)
            g_string_append_c(out->pending, '\n');

        if (out->has_spilled || err->has_spilled) {
            send_pending(spool, out, true);
            send_pending(spool, err, true);
            queue_step(spool, append_stderr, (struct spool_write){0});
        } else {
            spool->stderr_start = out->pending->len;
            g_string_append(out->pending, STDERR_LINE);
            g_string_append_len(out->pending, err->pending->str, err->pending->len);
        }
    }
    return out->has_spilled ? NULL : out->pending;
}

gint64 spool_produced_bytes(const struct spool *spool)
{
    return spool->out.produced_bytes + spool->err.produced_bytes;
}

bool spool_is_binary(const struct spool *spool)
{
    return spool->out.kind == BINARY;
}

static void describe_file(void *data)
{
    struct spool_write *step = data;
    const struct spill *spill = &step->spool->out.spill;
    step->result = (struct spooled){
        .fd = spill->fault ? fd_from_bytes(spill->rescued->str, spill->rescued->len)
                           : fcntl(spill->fd, F_DUPFD_CLOEXEC, 3),
        .path = spill->fault ? NULL : spill->path,
        .fault = spill->fault,
        .bytes = spill->bytes,
        .checksum = spill->checksum && !spill->fault ? checksum_value(spill->checksum) : 0,
        .dropped_bytes = spill->dropped_bytes,
        .stderr_start = MAX(step->spool->stderr_start - spill->dropped_bytes, -1),
    };
}

void spool_flush(struct spool *spool, spooled_fn *on_flushed, void *user)
{
    send_pending(spool, &spool->out, true);
    queue_step(spool, describe_file, (struct spool_write){.on_flushed = on_flushed, .user = user});
}

void spool_peek(struct spool *spool, spooled_fn *on_flushed, void *user)
{
    send_whole_lines(spool);
    GString *unfinished = g_string_new_len(spool->out.pending->str, spool->out.pending->len);
    queue_step(
        spool, describe_file,
        (struct spool_write){.unfinished = unfinished, .on_flushed = on_flushed, .user = user});
}
