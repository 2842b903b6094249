/* A program that speaks on its standard input and output. */
#include "base/text.h"
#include "mcp/channel.h"
#include "mcp/client/transport.h"
#include "mcp/protocol.h"
#include "platform/child.h"
#include "platform/fd.h"
#include "platform/reaper.h"

#include <errno.h>

enum {
    LOG_TAIL_BYTES = 1500,
    LOG_READ_BYTES = 64 << 10, /* all that a pipe holds */
};

struct program {
    struct transport link;
    struct child *reaper; /* NULL once it has exited, which it does last of all */
    int status;
    struct stream *exit_pipe; /* the reaper ends the program when this closes */
    struct channel *channel; /* NULL once its output has ended */

    struct stream *log_pipe;
    GString *log;

    GError *start_error;
    struct timer start_failure;
};

/* Whole lines, or at least whole words: half a secret would not be recognised and masked. */
static void trim_log(GString *log)
{
    if (log->len <= LOG_TAIL_BYTES)
        return;
    const char *tail = log->str + log->len - LOG_TAIL_BYTES;
    const char *gap = memchr(tail, '\n', LOG_TAIL_BYTES - 1) ?: memchr(tail, ' ', LOG_TAIL_BYTES);
    g_string_erase(log, 0, gap ? gap + 1 - log->str : -1);
}

static void on_log(size_t count, void *user)
{
    trim_log(((struct program *)user)->log);
}

static void append_log(struct transport *link, GString *out)
{
    struct program *program = (struct program *)link;
    if (program->log_pipe)
        on_log(stream_read_now(program->log_pipe), program);
    g_autoptr(GString) safe = g_string_new(NULL);
    text_append_safe(safe, program->log->str, program->log->len);
    g_autoptr(GRegex) noise = g_regex_new("␛\\[[0-9;?]*[A-Za-z]|␍", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(noise, safe->str, -1, 0, "", 0, NULL);
    if (*g_strstrip(plain))
        g_string_append_printf(out, ". The end of its stderr:\n%s", plain);
}

/* Exit and end of output arrive in either order; ending at exit would lose the last answers. */
static void settle(struct program *program)
{
    struct transport *link = &program->link;
    link->is_closing = true;
    if (program->reaper || program->channel)
        return;

    g_autoptr(GString) text = g_string_new(link->endpoint->name);
    if (program->status > 128 && program->status < 128 + NSIG)
        g_string_append_printf(text, " was ended by a signal (%s)",
                               g_strsignal(program->status - 128));
    else
        g_string_append_printf(text, " exited with status %d", program->status);
    append_log(link, text);
    g_autoptr(GError) error = g_error_new_literal(SLUICE_ERROR, ERROR_UPSTREAM_ERROR, text->str);
    link->events->on_end(error, link->user);
}

static void on_reaper_exit(int status, void *user)
{
    struct program *program = user;
    program->reaper = NULL;
    program->status = status;
    settle(program);
}

static void on_line(const char *line, size_t length, void *user)
{
    struct transport *link = user;
    link->events->on_message(line, length, link->user);
}

static void on_oversize(const char *id, void *user)
{
    struct transport *link = user;
    g_autoptr(GError) error = transport_oversize_error(link);
    link->events->on_outcome(id ? g_ascii_strtoll(id, NULL, 10) : 0,
                             &(struct transport_outcome){.error = error, .in_doubt = true},
                             link->user);
}

static void on_output_end(void *user)
{
    struct program *program = user;
    g_clear_pointer(&program->channel, channel_free);
    g_clear_pointer(&program->exit_pipe, stream_free);
    settle(program);
}

/* `fds` are the reaper's first four descriptors. */
static bool spawn_reaper(struct program *program, const int *fds)
{
    const struct mcp_endpoint *endpoint = program->link.endpoint;
    g_auto(GStrv) argv = NULL;
    text_list_take(&argv, g_strdup(REAPER_NAME));
    each_string(word, endpoint->argv)
        text_list_take(&argv, g_strdup(word));

    program->reaper = child_start(&(struct child_options){
        .argv = argv,
        .is_self = true,
        .env = endpoint->env,
        .cwd = endpoint->cwd,
        .fds = fds,
        .fd_count = REAPER_LIFELINE_FD + 1,
        .is_detached = true, /* what kills our process group must spare the reaper */
        .on_exit = on_reaper_exit,
        .user = program,
    });
    return program->reaper;
}

static bool start(struct program *program, GError **error)
{
    const struct mcp_endpoint *endpoint = program->link.endpoint;
    if (endpoint->cwd && !g_file_test(endpoint->cwd, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_UPSTREAM_ERROR, "cannot start %s: its cwd, %s, is not a folder",
                    endpoint->name, endpoint->cwd);

    auto_fd int input = -1, output = -1, log = -1, exit_pipe = -1;
    g_autoptr(Stream) requests = stream_new_pipe_to(&input);
    g_autoptr(Stream) replies = stream_new_pipe_from(&output);
    g_autoptr(Stream) log_pipe = stream_new_pipe_from(&log);
    program->exit_pipe = stream_new_pipe_to(&exit_pipe);
    if (!requests || !replies || !log_pipe || !program->exit_pipe ||
        !spawn_reaper(program, (int[]){input, output, log, exit_pipe}))
        return fail(error, ERROR_UPSTREAM_ERROR, "cannot start %s: %s", endpoint->name,
                    uv_strerror(uv_translate_sys_error(errno)));

    static const struct stream_events log_events = {on_log};
    program->log_pipe = g_steal_pointer(&log_pipe);
    stream_set_events(program->log_pipe, &log_events, program);
    stream_run_in_background(program->log_pipe);
    stream_read(program->log_pipe, program->log, LOG_READ_BYTES);

    static const struct channel_events events = {on_line, on_oversize, on_output_end};
    stream_run_in_background(replies);
    program->channel = channel_new(g_steal_pointer(&replies), g_steal_pointer(&requests),
                                   MCP_MAX_MESSAGE_BYTES, &events, program);
    return true;
}

static void on_start_failure(void *data)
{
    struct program *program = data;
    g_autoptr(GError) error = g_steal_pointer(&program->start_error);
    program->link.events->on_end(error, program->link.user);
}

static struct transport *program_open(const struct transport *base)
{
    struct program *program = g_new(struct program, 1);
    *program = (struct program){*base, .log = g_string_new(NULL)};
    if (!start(program, &program->start_error))
        timer_start(&program->start_failure, 0, on_start_failure, program);
    return &program->link;
}

static void program_send(struct transport *link, const struct transport_message *message)
{
    struct program *program = (struct program *)link;
    if (program->channel)
        channel_send(program->channel, message->text);
    else
        g_free(message->text);
}

static void program_free(struct transport *link)
{
    struct program *program = (struct program *)link;
    child_close(program->reaper);
    g_clear_pointer(&program->channel, channel_free);
    g_clear_pointer(&program->exit_pipe, stream_free);
    stream_free(program->log_pipe);
    g_string_free(program->log, TRUE);
    timer_stop(&program->start_failure);
    g_clear_error(&program->start_error);
    g_free(program);
}

const struct transport_kind stdio_link = {
    .is_ordered = true,
    .open = program_open,
    .send = program_send,
    .free = program_free,
    .append_log = append_log,
};
