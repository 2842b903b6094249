/* What a jailed script could read of the project, for the code that reads on a model's behalf
 * outside the jail: ctx.read, ctx_index. Any thread may use a view. */
#pragma once

#include "config/config.h"

struct view;

/* The project and `sandbox.read` and `write`, less what is hidden. */
struct view *view_new(const struct project *project, const struct config *config);
void view_free(struct view *view);
typedef struct view View;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

/* Where relative paths start. */
const char *view_folder(const struct view *view);

/* Opens a regular file or a folder for reading. A relative path starts at the project's folder.
 * Returns -1 with DENIED if the path leads out of the view, through symlinks too, or NOT_FOUND. */
int view_open(const struct view *view, const char *path, GError **error);

/* Whether a canonical, absolute path is in the view: for walks, which follow no symlink. */
bool view_shows(const struct view *view, const char *path);
