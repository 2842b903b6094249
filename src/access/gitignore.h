/* The rules of .gitignore files. Paths are relative to the top of the tree. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct gitignore;

struct gitignore *gitignore_new(void);
void gitignore_free(struct gitignore *ignore);
typedef struct gitignore Gitignore;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gitignore, gitignore_free)

/* Adds the rules of a file in `folder` ("" for the top). They override those added before. */
void gitignore_add(struct gitignore *ignore, const char *folder, const char *text);

/* The same for an open file. -1 adds nothing. */
void gitignore_add_file(struct gitignore *ignore, const char *folder, int fd);

/* For a walk that leaves a folder: forgets the rules added since there were `count`. */
size_t gitignore_count(const struct gitignore *ignore);
void gitignore_truncate(struct gitignore *ignore, size_t count);

/* Whether the rules exclude this very path; a walk has already asked about the folders above. */
bool gitignore_matches(const struct gitignore *ignore, const char *path, bool is_folder);
