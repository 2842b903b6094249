/* Adds a text, a page or a path to the sources. */
#pragma once

#include "store/store.h"

struct addition {
    struct store *store;
    const char *kind;  /* "text", "page" or "path" */
    const char *label; /* replaces the source of the same label, if `is_named` */
    bool is_named;
    const char *origin; /* replaces the source of the same origin; may be NULL */
    const char *text;   /* NULL for a path */
    size_t length;

    gint64 id;      /* set by saving; a path that is added again keeps its own */
    char *replaced; /* likewise, if the label was taken from another path or URL; to be freed */
};

/* Inside a write. `error` may not be NULL. */
bool addition_save(sqlite3 *db, struct addition *addition, GError **error);

/* The id of the page that was fetched from `url` within max_age_ms; else 0. */
gint64 addition_find_page(sqlite3 *db, const char *url, gint64 max_age_ms);
