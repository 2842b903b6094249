/* Errors that the sandbox causes, but that programs report in words which do not say so. */
#pragma once

#include "config/config.h"

struct error_hints {
    enum sandbox_mode mode; /* SANDBOX_HOST, for none, unless the run is in the full jail */
    guint found, given;     /* a bit for each hint */
    char tail[48]; /* the latest output, as a message may come in pieces; longer than any */
};

/* Looks through a piece of a run's output. */
void error_hints_seek(struct error_hints *hints, const char *bytes, size_t length);

/* Adds a line, once, for each that was found. Messages that may as well come from a log which the
 * script printed are passed over if it is known to have succeeded. */
void error_hints_give(struct error_hints *hints, bool has_succeeded, GString *notes);
