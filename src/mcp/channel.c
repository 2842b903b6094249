#include "mcp/channel.h"

#include "base/loop.h"
#include "mcp/protocol.h"
#include "platform/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 << 10,
    IDLE_BUFFER_BYTES = 4 * READ_BYTES, /* a larger buffer is given back once its line is done */
    MAX_UNSENT_BYTES = 32 << 20,
};

/* Follows a message byte by byte, only far enough to pick out its top-level "id". */
struct id_finder {
    int depth;
    bool in_string, escaped;
    char member[128]; /* the start of the top-level member being read, without spaces */
    size_t length;
    char id[128];
};

struct channel {
    int read_fd, write_fd;
    struct watch reading, writing;
    struct timer file_reading; /* a regular file is always ready, and cannot be watched */
    struct timer failing;
    size_t max_line_bytes;
    const struct channel_events *events;
    void *user;

    GString *line;
    struct id_finder *skipping; /* while a line that is too long goes by */

    GQueue unsent;     /* of GBytes */
    size_t sent_bytes; /* of its head */
    size_t unsent_bytes;
    bool throttles;
    int write_fault;
    bool has_stopped_reading, is_over;
};

static void id_finder_end_member(struct id_finder *finder)
{
    finder->member[finder->length] = '\0';
    if (g_str_has_prefix(finder->member, "\"id\":") && finder->length < sizeof finder->member - 1)
        g_strlcpy(finder->id, finder->member + strlen("\"id\":"), sizeof finder->id);
    finder->length = 0;
}

static void id_finder_feed(struct id_finder *finder, const char *bytes, size_t length)
{
    for (const char *at = bytes; at < bytes + length; at++) {
        if (finder->in_string) {
            finder->in_string = finder->escaped || *at != '"';
            finder->escaped = !finder->escaped && *at == '\\';
        } else if (*at == '"') {
            finder->in_string = true;
        } else if (*at == '{' || *at == '[') {
            finder->depth++;
            continue;
        } else if (*at == ',' || *at == '}' || *at == ']') {
            if (finder->depth == 1)
                id_finder_end_member(finder);
            finder->depth -= *at != ',';
            continue;
        } else if (g_ascii_isspace(*at)) {
            continue;
        }
        if (finder->depth == 1 && finder->length < sizeof finder->member - 1)
            finder->member[finder->length++] = *at;
    }
}

static const char *id_finder_result(const struct id_finder *finder)
{
    g_autoptr(yyjson_doc) id = json_parse(finder->id, strlen(finder->id), NULL);
    return rpc_is_id(yyjson_doc_get_root(id)) ? finder->id : NULL;
}

char *channel_guess_id(const char *line, size_t length)
{
    struct id_finder finder = {0};
    id_finder_feed(&finder, line, length);
    return g_strdup(id_finder_result(&finder));
}

static void pause_reading(struct channel *channel)
{
    watch_stop(&channel->reading);
    timer_stop(&channel->file_reading);
}

void channel_stop_reading(struct channel *channel)
{
    channel->has_stopped_reading = true;
    pause_reading(channel);
}

static void stop_watching(struct channel *channel)
{
    channel->is_over = true;
    channel_stop_reading(channel);
    watch_stop(&channel->writing);
    timer_stop(&channel->failing);
}

static void end(void *data)
{
    struct channel *channel = data;
    stop_watching(channel);
    channel->events->on_end(channel->user);
}

static void end_input(struct channel *channel)
{
    channel_stop_reading(channel);
    if (channel->events->on_input_end)
        channel->events->on_input_end(channel->user);
    else
        end(channel);
}

static void deliver(struct channel *channel, char *line, size_t length)
{
    if (channel->skipping || length > channel->max_line_bytes) {
        g_autofree struct id_finder *finder =
            g_steal_pointer(&channel->skipping) ?: g_new0(struct id_finder, 1);
        id_finder_feed(finder, line, length);
        channel->events->on_oversize(id_finder_result(finder), channel->user);
        return;
    }
    while (length > 0 && g_ascii_isspace(line[length - 1]))
        length--;
    line[length] = '\0';
    if (length > 0)
        channel->events->on_line(line, length, channel->user);
}

/* `fresh` is where the bytes just read begin: there is no newline before it. */
static void deliver_lines(struct channel *channel, size_t fresh)
{
    GString *buffer = channel->line;
    size_t start = 0;
    for (char *newline;
         !channel->is_over && (newline = memchr(buffer->str + fresh, '\n', buffer->len - fresh));) {
        deliver(channel, buffer->str + start, newline - buffer->str - start);
        start = fresh = newline - buffer->str + 1;
    }
    g_string_erase(buffer, 0, start);

    if (channel->skipping || buffer->len > channel->max_line_bytes) {
        channel->skipping = channel->skipping ?: g_new0(struct id_finder, 1);
        id_finder_feed(channel->skipping, buffer->str, buffer->len);
        g_string_truncate(buffer, 0);
    }
    if (buffer->len == 0 && buffer->allocated_len > IDLE_BUFFER_BYTES) {
        g_string_free(buffer, TRUE);
        channel->line = g_string_new(NULL);
    }
}

static void channel_clear(void *data)
{
    struct channel *channel = data;
    g_string_free(channel->line, TRUE);
    g_free(channel->skipping);
    g_queue_clear_full(&channel->unsent, (GDestroyNotify)g_bytes_unref);
}

static void on_readable(void *data)
{
    struct channel *channel = g_rc_box_acquire(data); /* a callback may free it */
    size_t used = channel->line->len;
    g_string_set_size(channel->line, used + READ_BYTES);
    ssize_t count = read(channel->read_fd, channel->line->str + used, READ_BYTES);
    bool ended = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
    g_string_truncate(channel->line, used + MAX(count, 0));

    if (!channel->reading.handle)
        timer_start(&channel->file_reading, 1, on_readable, channel);
    if (ended)
        g_string_append_c(channel->line, '\n');
    deliver_lines(channel, used);
    if (ended && !channel->is_over)
        end_input(channel);
    g_rc_box_release_full(channel, channel_clear);
}

static void start_reading(struct channel *channel)
{
    if (!watch_start(&channel->reading, channel->read_fd, UV_READABLE, on_readable, channel))
        timer_start(&channel->file_reading, 0, on_readable, channel);
}

static void flush(void *data)
{
    struct channel *channel = data;
    for (GBytes *message; (message = g_queue_peek_head(&channel->unsent));) {
        size_t length;
        const char *bytes = g_bytes_get_data(message, &length);
        size_t left = length - channel->sent_bytes;
        ssize_t count = write(channel->write_fd, bytes + channel->sent_bytes, left);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
            watch_start(&channel->writing, channel->write_fd, UV_WRITABLE, flush, channel);
            return;
        }
        if (count < 0) {
            channel->write_fault = errno;
            watch_stop(&channel->writing);
            timer_start(&channel->failing, 0, end, channel);
            return;
        }
        channel->unsent_bytes -= count;
        channel->sent_bytes = (size_t)count == left ? 0 : channel->sent_bytes + count;
        if ((size_t)count == left)
            g_bytes_unref(g_queue_pop_head(&channel->unsent));
    }
    watch_stop(&channel->writing);
    if (!channel->has_stopped_reading && !channel->reading.handle && !channel->file_reading.handle)
        start_reading(channel);
}

struct channel *channel_new(int read_fd, int write_fd, size_t max_line_bytes,
                            const struct channel_events *events, void *user)
{
    struct channel *channel = g_rc_box_new0(struct channel);
    channel->read_fd = read_fd;
    /* The loop watches each descriptor once. */
    channel->write_fd = write_fd == read_fd ? fcntl(read_fd, F_DUPFD_CLOEXEC, 3) : write_fd;
    channel->max_line_bytes = max_line_bytes;
    channel->events = events;
    channel->user = user;
    channel->line = g_string_new(NULL);
    fcntl(write_fd, F_SETFL, fcntl(write_fd, F_GETFL) | O_NONBLOCK);
    start_reading(channel);
    return channel;
}

void channel_send(struct channel *channel, char *line)
{
    if (channel->is_over || channel->write_fault) {
        g_free(line);
        return;
    }
    size_t length = strlen(line);
    line[length++] = '\n';
    channel->unsent_bytes += length;
    g_queue_push_tail(&channel->unsent, g_bytes_new_take(line, length));
    if (!channel->writing.handle)
        flush(channel);
    if (channel->throttles && channel_is_backed_up(channel))
        pause_reading(channel);
}

void channel_throttle_requests(struct channel *channel)
{
    channel->throttles = true;
}

void channel_run_in_background(struct channel *channel)
{
    channel->reading.is_background = channel->writing.is_background = true;
    watch_stop(&channel->reading);
    start_reading(channel);
}

bool channel_is_backed_up(const struct channel *channel)
{
    return channel->unsent_bytes > MAX_UNSENT_BYTES;
}

bool channel_is_sending(const struct channel *channel)
{
    return channel->writing.handle;
}

int channel_write_fault(const struct channel *channel)
{
    return channel->write_fault;
}

void channel_free(struct channel *channel)
{
    stop_watching(channel);
    fd_close(&channel->read_fd);
    fd_close(&channel->write_fd);
    g_rc_box_release_full(channel, channel_clear);
}
