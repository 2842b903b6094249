/* Keeps watch, from the loop, on the code of one upstream program (code_review.h). */
#pragma once

#include "base/loop.h"
#include "upstream/code_review.h"

struct code_guard;

/* Once a check has passed the program may be running, and may load more code at any time. So the
 * guard goes on looking while scripts can write, and calls on_suspect to have it ended. */
struct code_guard *code_guard_new(const struct mcp_endpoint *endpoint, loop_fn *on_suspect,
                                  void *user);

/* No check may be in progress, and nothing is called back afterwards. Takes NULL. */
void code_guard_close(struct code_guard *guard);

const struct mcp_endpoint *code_guard_endpoint(const struct code_guard *guard);

/* Whether the last check found no code that scripts can write, and still holds. It is quick. */
bool code_guard_is_needless(const struct code_guard *guard);

/* `approved` is as for code_review_run(). The review is borrowed. */
typedef void code_guard_fn(const struct code_review *review, void *user);
void code_guard_check(struct code_guard *guard, const char *approved, code_guard_fn *on_checked,
                      void *user);
