/* Changes many files of a project as one, while its user and other processes may be writing there.
 *
 * Nothing is overwritten or unlinked on the strength of an earlier look. Each step has a slot in a
 * staging folder, which starts out with the new file. The step exchanges the slot with the path,
 * and then looks at what came out. If that is not what was expected, every step is taken back the
 * same way. The slots show how far the steps have come, so they can be taken back after a crash
 * too. */
#pragma once

#include "base/error.h"

struct swap_step {
    char *path;
    char *from, *to; /* fingerprints; a folder comes only from nothing, and goes only to nothing */
    guint folder_mode;
};

/* An empty array of struct swap_step, which frees their strings. */
GArray *swap_steps_new(void);

struct swap;

/* Waits until no other swap has `project`, or a folder above or below it, and fails with CONFLICT
 * after a minute. `own_folder` is a private one with a unique name. `steps` is borrowed: those of
 * an interrupted swap, or none. */
struct swap *swap_open(const char *project, const char *own_folder, GArray *steps, GError **error);
void swap_free(struct swap *swap);
typedef struct swap Swap;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Swap, swap_free)

/* These add steps, and leave the project as it is. `from` is the fingerprint of what is at `path`
 * by then. Missing parents are made. swap_add_file() copies from the descriptor `content`. */
void swap_add_removal(struct swap *swap, const char *path, const char *from);
void swap_add_folder(struct swap *swap, const char *path);
bool swap_add_file(struct swap *swap, const char *path, const char *from, int content, guint mode,
                   GError **error);
bool swap_add_link(struct swap *swap, const char *path, const char *from, const char *target,
                   GError **error);

/* Takes the steps, which the caller has first put on disk. Fails with CONFLICT if somebody else
 * wrote to one of the paths. After any failure, call swap_undo(). */
bool swap_run(struct swap *swap, GError **error);

/* Takes back the steps that were taken, except where the user has saved since. Adds a line to
 * `notes` for each such path. If it fails, it can be called again. */
bool swap_undo(struct swap *swap, GString *notes, GError **error);

/* Removes the staging folder. Call it once the steps are no longer on disk. */
void swap_clear(struct swap *swap);
