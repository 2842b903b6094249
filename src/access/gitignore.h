/* The rules of .gitignore files. Paths are relative to the top of the tree. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* An array of rules, oldest first. A walk that leaves a folder cuts it back to its earlier length.
 */
GArray *gitignore_new(void);

/* Adds the rules of a file in `folder` ("" for the top). They override those added before. */
void gitignore_add(GArray *rules, const char *folder, const char *text);

/* The same for an open file. -1 adds nothing. */
void gitignore_add_file(GArray *rules, const char *folder, int fd);

/* Whether the rules exclude this very path; a walk has already asked about the folders above. */
bool gitignore_matches(const GArray *rules, const char *path, bool is_folder);
