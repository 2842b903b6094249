/* Paths, as this system writes and resolves them. */
#pragma once

#include "base/error.h"

enum {
    PATH_MAX_BYTES = 4096
};

/* The canonical form of a path: absolute, and free of symlinks. NULL, with errno, if it leads to
 * nothing. */
char *path_real(const char *path);

/* The last name in a path. */
const char *path_name(const char *path);

/* Whether one name fits a shell's pattern, of "*", "?" and "[...]". */
bool path_name_matches(const char *pattern, const char *name);

/* Opens the folder that holds `path`, as file_open_beneath() would, making it and its parents with
 * `mode` if need be. Sets errno. */
int path_make_parent(int folder, const char *path, guint mode);

/* The canonical path of what is open as `fd`. */
char *path_of_fd(int fd, GError **error);

/* The path of this program. */
char *path_of_program(void);
