/* The few lines that stand for a hit in a reply. */
#pragma once

#include "base/lines.h"
#include "search/matcher.h"
#include "search/ranking.h"

/* Appends a line such as "120: text", of at most max_bytes with its newline. Of one that is too
 * long it gives the part around the offset `focus`, and marks the cuts. */
void snippet_append_line(const struct line *line, size_t focus, size_t max_bytes, GString *out);

/* Appends a title and the best lines of a hit, within max_bytes. With `prefers_whole`, a section of
 * Markdown that fits is given as it is. */
bool snippet_append_hit(struct corpus *corpus, const struct ranking *ranking, const struct hit *hit,
                        bool prefers_whole, size_t max_bytes, GString *out, GError **error);
