/* The inside of a draft, for the draft*.c files. On disk it is a folder:
 *
 *     layer/        the upper folder of its overlay
 *     draft.json    {version, project, runs, since, applying, bases}
 *
 * Runs hold a shared flock() on the folder; applying and discarding take it exclusively. */
#pragma once

#include "sandbox/draft.h"
#include "sandbox/layer.h"

struct draft {
    char *folder, *layer_folder;
    int lock;
    bool is_joined; /* by a run of ours */

    char *project;
    GArray *runs;
    gint64 since_us; /* when the oldest of the runs began whose changes may have no base yet */
    bool is_applying;

    /* The project is live under the draft, not a snapshot. So for each path that the draft touches
     * (escaped, as the key) we keep the fingerprint of what the project had there at the time. */
    GHashTable *bases;
};

/* The base of a path that the user edited while a run was changing it. */
#define BASE_UNKNOWN "unknown"

bool draft_load(struct draft *draft, GError **error);
bool draft_save(const struct draft *draft, GError **error);
bool draft_remove(struct draft *draft, GError **error);

/* Takes the exclusive lock, and reads the draft again under it. */
bool draft_claim(struct draft *draft, GError **error);

struct change {
    const struct layer_entry *entry;
    const char *base; /* fingerprints */
    char *drafted;
};

struct changes {
    struct layer layer;
    GPtrArray *entries;
    GArray *list;       /* of struct change, parents first */
    GPtrArray *ignored; /* paths that are left out because git ignores them */
    GPtrArray *refused; /* and because they are guarded, special or unreadable */
};

/* Gives every path that has none a base, in memory. */
struct changes *changes_find(struct draft *draft, GError **error);
void changes_free(struct changes *changes);
typedef struct changes Changes;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Changes, changes_free)

/* Whether a person would count it: a folder that only comes or goes with its files is not. */
bool change_is_listed(const struct change *change);

/* Appends "3 changes: M a.c, A b.c, D c.c", and lines for what is left out. */
void changes_describe(const struct changes *changes, GString *text);

/* Appends the first few of `paths`, and counts the rest. */
void changes_append_paths(GString *text, const GPtrArray *paths);
