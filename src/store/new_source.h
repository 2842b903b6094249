/* Adds a text, a page or a path to the sources. The operations borrow it until they call back. */
#pragma once

#include "store/store.h"

struct new_source {
    struct store *store;
    const char *kind;  /* "text", "page" or "path" */
    char *name;        /* the caller's label, which replaces the source that has it; or NULL */
    char *description; /* the label if there is no name */
    char *origin;      /* replaces the source of the same origin; may be NULL */
    GString *text;     /* NULL for a path */
    gint64 fresh_ms;   /* how long a page may be reused */

    gint64 id;      /* set by saving; a path that is added again keeps its own */
    char *replaced; /* likewise: the other path or URL that had the name, or NULL */
};

/* Frees the strings and the text. */
void new_source_clear(struct new_source *source);

void new_source_save(struct new_source *source, store_done_fn *on_done, void *user);

/* If the page of this origin is stored and still fresh, gives it the name and sets `id`. */
void new_source_reuse(struct new_source *source, store_done_fn *on_done, void *user);
