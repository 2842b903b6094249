/* Applies the rules for writes (sandbox/write_rules.h) to the places that a jailed script names,
 * and reports what it refuses. The checks return 0, or the negated errno with which to fail the
 * call. */
#pragma once

#include "sandbox/linux/caller.h"
#include "sandbox/write_rules.h"

struct write_guard;

/* For inside the jail. Borrows the plan, and `lock`: a file that every supervisor of the project
 * has opened for itself. */
struct write_guard *write_guard_new(GVariant *plan, int lock);
void write_guard_free(struct write_guard *guard);

/* From before a call's paths are resolved until it has been done, so that another run cannot rename
 * a folder between a check and the deed. */
void write_guard_lock(struct write_guard *guard, bool renames);
void write_guard_unlock(struct write_guard *guard);

/* `type` is the S_IFMT of what is made or put there. */
int write_guard_check_new(struct write_guard *guard, const struct place *place, mode_t type);

/* For what exists. */
int write_guard_check(struct write_guard *guard, const struct place *place, enum write_kind kind);

/* A folder is checked with all that it holds. */
int write_guard_check_move(struct write_guard *guard, const struct place *from,
                           const struct place *to);

/* Reports how many refusals were not named. */
void write_guard_finish(struct write_guard *guard);
