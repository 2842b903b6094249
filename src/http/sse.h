/* Reads a stream of server-sent events, in pieces cut anywhere. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `type` is "message" unless the event names another. `data` is never empty, and may be changed. */
typedef void sse_event_fn(const char *type, GString *data, void *user);

struct sse_reader {
    char *last_id;   /* of the last whole event; NULL if there is none to resume from */
    gint64 retry_ms; /* how long the server asks us to wait before resuming, or -1 */

    size_t max_event_bytes;
    GString *line, *data;
    char *type, *id;
    bool is_past_first_line, is_after_cr;
};

void sse_init(struct sse_reader *reader, size_t max_event_bytes);
void sse_clear(struct sse_reader *reader);

/* Returns false when an event is over the limit. */
bool sse_feed(struct sse_reader *reader, const char *bytes, size_t length, sse_event_fn *on_event,
              void *user);

/* Forgets an unfinished event, in order to read a resumed stream. */
void sse_restart(struct sse_reader *reader);
