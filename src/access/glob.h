/* Patterns over paths, as git has them. Matching takes time in proportion to pattern times path. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether the whole of a path fits. `*`, `?` and `[a-z]` stay within one name, and match a leading
 * dot. Two stars as a name of their own stand for any number of folders or, at the end, for
 * everything inside. A backslash quotes. */
bool glob_matches(const char *pattern, const char *path);

/* Whether anything inside `folder` could fit, so that a walk can pass over the rest. */
bool glob_reaches_into(const char *pattern, const char *folder);

/* The patterns that one with braces stands for: "*.{c,h}" gives "*.c" and "*.h". Braces may nest.
 * NULL if there would be more than 1,024. */
GStrv glob_expand_braces(const char *pattern);
