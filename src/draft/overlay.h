/* Reads the upper folder of an overlay as changes to the folder below it. */
#pragma once

#include "base/error.h"

struct overlay {
    int upper, lower;
};

struct overlay_entry {
    char *path; /* relative; a folder's does not end in a slash */
    enum overlay_entry_kind {
        ENTRY_FILE,   /* or a symlink, or something special */
        ENTRY_FOLDER, /* which comes into being with what is in it */
        ENTRY_EMPTY_FOLDER,
        ENTRY_GONE,
    } kind;
    bool is_folder;     /* or was, if it is gone */
    char *removed_with; /* the folder whose removal took it, or NULL */
};

/* Of struct overlay_entry, parents first, in the order of their names. An entry need not differ
 * from what is below it: `touch` alone makes one. */
GPtrArray *overlay_list(const struct overlay *layer, GError **error);

/* What the upper folder puts in the place of one path below it. */
enum overlay_cover {
    COVER_NONE,
    COVER_FILE, /* a regular one, or a folder */
    COVER_GONE,
    COVER_OTHER, /* a symlink or something special, there or on the way */
};
enum overlay_cover overlay_cover(int upper, const char *path);

/* Text that is equal for equal things: OVERLAY_NOTHING, OVERLAY_FOLDER, "link TARGET", or
 * "file MODE DIGEST". NULL for what is special or cannot be read. */
#define OVERLAY_NOTHING "nothing"
#define OVERLAY_FOLDER "folder"
char *overlay_fingerprint(int folder, const char *path);

/* The parts of a fingerprint: of a regular file's, and of a link's. */
bool overlay_is_file(const char *fingerprint);
guint overlay_file_mode(const char *fingerprint);
const char *overlay_file_digest(const char *fingerprint); /* SHA-256, in hexadecimal */
char *overlay_link_target(const char *fingerprint);

/* When the thing at `path` last changed, in microseconds; 0 if there is none. */
gint64 overlay_changed_us(int folder, const char *path);
