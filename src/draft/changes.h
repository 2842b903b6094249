/* The inside of a draft, for the draft*.c files. On disk it is a folder:
 *
 *     layer/        the upper folder of its overlay
 *     draft.json    all else that is known of it (draft_manifest.c)
 *     run-12        an empty mark for each run, by which a damaged draft is still found
 *     bases/        the text that its changes started from (merge.h)
 *     staging/      during an apply (swap.h)
 *
 * Runs hold a shared lock on the folder; applying and discarding take it exclusively. */
#pragma once

#include "draft/draft.h"
#include "draft/overlay.h"

struct draft {
    char *folder, *layer_folder;
    int lock;
    gint64 own_run, joined_steady_us; /* if a run of ours has joined it */
    GHashTable *noticed;              /* the paths that draft_keep_originals() has dealt with */

    char *project; /* NULL if the manifest is damaged */
    GArray *runs;
    GArray *unfinished; /* the runs that are going, or were cut off */
    bool records_ends;  /* false for version 1, whose `unfinished` changes_find() works out */
    gint64 since_us;    /* when the oldest of the runs began whose changes may have no base yet */
    GArray *steps;      /* of an apply that is under way, or was interrupted */
    bool is_partly_applied; /* and not to be taken back */

    /* While no run is going: the fingerprints of its own files, keyed as `bases` is. */
    GHashTable *drafted;

    /* The project is live under the draft, not a snapshot. So for each path that the draft touches
     * (escaped, as the key) we keep the fingerprint of what the project had there at the time. */
    GHashTable *bases;
};

/* The base of a path that the user edited while a run was changing it. */
#define BASE_UNKNOWN "unknown"

#define DRAFT_CLOSED "the draft has already been applied or discarded"

enum {
    MAX_PATH_BYTES = 120 /* in a list */
};

bool draft_load(struct draft *draft, GError **error);
bool draft_save(const struct draft *draft, GError **error);
bool draft_remove(struct draft *draft, GError **error);

/* Takes the exclusive lock. What was loaded before may be out of date. */
bool draft_claim(struct draft *draft, GError **error);
void draft_release(struct draft *draft);

/* Sets `runs` without the manifest. False if there is no mark. */
bool draft_read_marks(struct draft *draft);

/* Both fail with STORE_DAMAGED: if one of its files is not as its last run left it; always. */
bool draft_check_intact(struct draft *draft, GError **error);
bool draft_fail_damaged(struct draft *draft, const char *path, GError **error);

/* Appends a line, if there are such runs. */
void draft_describe_unfinished(const struct draft *draft, GString *text);

struct change {
    const struct overlay_entry *entry;
    const char *base; /* fingerprints */
    char *drafted;
};

struct changes {
    struct overlay layer;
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

/* The fingerprint of the project's file, or NULL if that has changed since `since_us`. */
char *changes_original(const struct draft *draft, int lower, const char *path);

/* Whether a person would count it: a folder that only comes or goes with its files is not. */
bool change_is_listed(const struct change *change);

/* Between a file and a folder, or to nothing, the way leads through removal. */
bool change_needs_removal(const struct change *change);

struct draft_review *changes_review(const struct changes *changes, const struct draft *draft);

/* Appends "3 changes: M a.c, A b.c, D c.c", and lines for what is left out. */
void changes_describe(const struct changes *changes, GString *text);

/* Appends the first few of `paths`, and counts the rest. */
void changes_append_paths(GString *text, const GPtrArray *paths);
