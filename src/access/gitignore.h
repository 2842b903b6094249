/* The rules of .gitignore files. Paths are relative to the top of the tree. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct ignore;

struct ignore *ignore_new(void);
void ignore_free(struct ignore *ignore);
typedef struct ignore Ignore;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ignore, ignore_free)

/* Adds the rules of a file in `folder` ("" for the top). They override those added before. */
void ignore_add(struct ignore *ignore, const char *folder, const char *text);

/* The same for a file, opened as openat() would. One that is missing or a symlink adds nothing. */
void ignore_add_file(struct ignore *ignore, const char *folder, int at_fd, const char *name);

/* For a walk that leaves a folder: forgets the rules added since there were `count`. */
size_t ignore_count(const struct ignore *ignore);
void ignore_truncate(struct ignore *ignore, size_t count);

/* Whether the rules exclude this very path; a walk has already asked about the folders above. */
bool ignore_matches(const struct ignore *ignore, const char *path, bool is_folder);
