/* Changes to several of the user's files, worked out in memory and then shown or made. */
#pragma once

#include "base/error.h"

struct changeset;

struct edited_file {
    char *path;
    GString *text;  /* edit this. A file left empty is deleted */
    int mode;       /* if the file is new: private, unless this is set */
    char *boundary; /* the folders below this one that deleting the file empties go too */

    char *real_path;
    GString *before;
    bool existed;
    char *backup; /* where changeset_restore() found `text`, or NULL */
};

struct changeset *changeset_new(void);
void changeset_free(struct changeset *changes);
typedef struct changeset Changeset;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Changeset, changeset_free)

/* A file as the changeset has it so far; one that does not exist is empty. Links to one file share
 * it. */
struct edited_file *changeset_file(struct changeset *changes, const char *path, GError **error);

/* A line for each file that would change: "created PATH". "" if none would. */
char *changeset_summary(const struct changeset *changes);

/* A unified diff, without the lines around each change, which may hold credentials. */
char *changeset_diff(const struct changeset *changes);

/* Taking our entries out of a file does not always give back its bytes: it may have been `{ }`, or
 * had its servers in another order. So changeset_commit() tries `undo`, and keeps the original of
 * each file for which it falls short. After the real undo, changeset_restore() puts those originals
 * in the place of files that the user has not changed since. */
typedef bool changeset_undo_fn(struct changeset *changes, void *data, GError **error);
void changeset_restore(struct changeset *changes);

/* Replaces each file atomically, in the order that the changeset first met them. Fails with
 * CONFLICT, before any, if one has changed since it was read. `undo` may be NULL. */
bool changeset_commit(const struct changeset *changes, changeset_undo_fn *undo, void *data,
                      GError **error);
