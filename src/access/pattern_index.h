/* What patterns match, kept up to date from word of changes, so that a project is walked once and
 * not for every run. Where changes could go unheard, it is walked each time. For one thread at a
 * time. */
#pragma once

#include "base/error.h"

struct pattern_index;

struct pattern_index *pattern_index_new(void);
void pattern_index_free(struct pattern_index *index);

/* Gives what path_pattern_find() would give now, in no order. */
void pattern_index_find(struct pattern_index *index, char *const *patterns, const char *folder,
                        GPtrArray *found);
