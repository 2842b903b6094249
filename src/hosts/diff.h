/* The difference between two texts, for people to read. */
#pragma once

#include <glib.h>

/* Appends the hunks of a unified diff, with no lines of context. It suits edits in a few places,
 * and is always correct, though not always the shortest. */
void diff_append(GString *out, const char *before, const char *after);
