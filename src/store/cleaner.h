/* Turns what a program wrote for a terminal into what the terminal would finally show, more or
 * less: no escape codes, only the last drawing of a redrawn line, and LF for CRLF. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Starts zeroed. Input may be split anywhere. */
struct cleaner {
    enum {
        IN_TEXT,
        IN_ESCAPE,
        IN_CONTROL_SEQUENCE,
        IN_STRING
    } state;
    char parameter;    /* of a control sequence that has just one digit; else 0 or '?' */
    bool will_redraw;  /* the cursor is back at the start of a line that has text */
    bool line_is_gone; /* the caller has taken part of the current line out of `out` */
};

/* Appends to `out`, and may take back its last, unfinished line. */
void cleaner_feed(struct cleaner *cleaner, GString *out, const char *bytes, size_t length);

/* Whether output that starts with these bytes is data rather than text. A few kilobytes suffice. */
bool cleaner_sees_binary(const char *bytes, size_t length);
