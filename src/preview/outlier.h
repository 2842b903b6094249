/* Lines of a common kind that have a rare number where nearly all the rest agree: the one status
 * 500 among thousands of 200s. */
#pragma once

#include "preview/line_counts.h"

/* Adds the rarest to the counts, as kinds of their own. This takes a second and slower pass, so it
 * does nothing for a very long range. */
bool outlier_find(struct line_counts *counts, const struct part *part, GError **error);

/* Moves the first and the last row of each into its kind. */
void outlier_mark(const struct line_counts *counts, struct excerpt *excerpt);
