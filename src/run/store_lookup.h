/* Looking into the store, off the loop: what ctx_search, ctx_index and a script's `sluice search`
 * share. */
#pragma once

#include "base/json.h"
#include "run/workspace.h"
#include "search/search.h"

/* One of `reply` and `error` is NULL. */
typedef void store_lookup_fn(const char *reply, const GError *error, void *user);

struct store_lookup {
    struct file_access files;
    struct corpus *corpus; /* empty at first */
    GString *reply;        /* the answer follows whatever is here */

    char *scope;   /* as corpus_gather() takes it; owned, as are the queries */
    GStrv queries; /* with none and no `grep`, it reads or lists */
    const char *grep;
    struct line_range lines;
    gint64 page;
    size_t room;
    bool has_named_foreign_text; /* in `reply` */

    store_lookup_fn *on_done;
    void *user;
};

struct store_lookup *store_lookup_new(struct workspace *workspace, struct config *config,
                                      const struct cancel *cancel, store_lookup_fn *on_done,
                                      void *user);

/* Takes the arguments of ctx_search, which must outlive the lookup. */
bool store_lookup_ask(struct store_lookup *lookup, yyjson_val *arguments, GError **error);

/* Counts the corpus's files that are not UTF-8, as SKIP_NOT_UTF8. Blocks. */
void store_lookup_find_foreign_text(struct store_lookup *lookup);

/* Both call on_done and free the lookup. The first answers within `room` bytes; the second gives
 * `reply` as it is, or fails. */
void store_lookup_run(struct store_lookup *lookup, size_t room);
void store_lookup_end(struct store_lookup *lookup, const GError *error);
