/* Questions on disk: the table `approvals` of the audit database. These run inside its
 * transactions. */
#pragma once

#include "db/db.h"

/* A question, as it is stored. */
struct approval_row {
    char *digest;
    char *caller;
    char *project;
    char *action;
    char *text;
    char *choices; /* JSON */
    gint64 life_ms;
};

struct approval_answer {
    bool is_given;
    bool is_yes;
    char *who, *how, *choice;
};
void answer_clear(struct approval_answer *answer);

/* Drops what has expired; and, unless `keep_ms` is 0, what is older than that in `project`. */
bool approval_row_expire(sqlite3 *db, const char *project, gint64 keep_ms, GError **error);

/* Drops a caller's questions and unused answers in a project, and adds their number to *count. */
bool approval_row_purge(sqlite3 *db, const char *project, const char *caller, int *count,
                        GError **error);
bool approval_row_void_all(sqlite3 *db, GError **error);

/* Uses up the answer that a person left for this question, if there is one. */
bool approval_row_take_answer(sqlite3 *db, const struct approval_row *approval_row,
                              struct approval_answer *answer, GError **error);

/* Leaves the question for `sluice approve`, or renews it if it waits already. Returns its id. */
char *approval_row_wait(sqlite3 *db, const struct approval_row *approval_row, GError **error);

/* A modern client returns a form's answer in a later request, along with a state of our choosing.
 * The first makes a state. The second uses one up, and says whether it was this question's. */
char *approval_row_open_form(sqlite3 *db, const struct approval_row *approval_row, GError **error);
bool approval_row_close_form(sqlite3 *db, const struct approval_row *approval_row,
                             const char *state, bool *was_open, GError **error);

/* Adds the answer to the audit log, and withdraws the question if it was also waiting on disk. */
bool approval_row_record(sqlite3 *db, const struct approval_row *approval_row,
                         const struct approval_answer *answer, GError **error);

/* Whether the question offers a choice of that name. False for NULL. */
bool approval_row_offers(const struct approval_row *approval_row, const char *choice);
