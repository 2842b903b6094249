/* What has happened in one conversation, as hooks saw it.
 *
 * It is a file of lines that are only ever appended, so a hook takes no lock and opens no database.
 * Nothing here fails: with a full disk, a newer format or a NULL journal, nothing is remembered. */
#pragma once

#include "store/store.h"

struct journal;

/* Each is the first character of its lines. */
enum journal_kind {
    JOURNAL_REQUEST = 'u',
    JOURNAL_READ = 'r',
    JOURNAL_CHANGED = 'w',
    JOURNAL_FAILED = 'f',
    JOURNAL_PASSED = 'p',
    JOURNAL_REFUSED = 't',
    JOURNAL_INSISTED = 'i', /* a refused call was repeated */
    JOURNAL_STORED = 's',   /* "r12" */
    JOURNAL_PENDING = 'a',  /* the call that awaits a person, or ctx_apply */
    JOURNAL_SETTLED = 'z',  /* a call of one of our tools that awaits nothing */
    JOURNAL_DAMAGED = '?',  /* never written: a line that cannot be believed */
};

/* NULL if `conversation` is. */
struct journal *journal_new(const struct store *store, const char *conversation);
void journal_free(struct journal *journal);

/* Keeps the start of `text`, on one line. Returns whether it could. */
bool journal_add(struct journal *journal, enum journal_kind kind, const char *text);

/* Goes from the newest entry to the oldest. Start with a zeroed one. */
struct journal_entry {
    enum journal_kind kind;
    char text[320];
    size_t offset;
};
bool journal_previous(struct journal *journal, struct journal_entry *entry);

/* Whether the entry is what journal_add() keeps of `text`. */
bool journal_is_about(const struct journal_entry *entry, const char *text);

/* True for one caller in the whole conversation. */
bool journal_claim_reminder(struct journal *journal);

/* A message for the model that has to wait for a hook that can carry it. It is taken once. */
void journal_leave_message(struct journal *journal, const char *message);
char *journal_take_message(struct journal *journal);

/* Deletes the journals that nothing has been added to for so long. */
void journal_expire(const struct store *store, gint64 keep_days);
