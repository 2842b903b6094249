/* What the page can ask for. Each action takes and gives JSON, and calls what a command calls.
 * Those about runs and drafts work in the store of the workspace that they are given. */
#pragma once

#include "base/cancel.h"
#include "base/json.h"
#include "run/workspace.h"

/* Fails with NOT_FOUND. */
const struct page_action *page_action_named(const char *name, GError **error);

/* Takes `params`. `on_done` fires once, later, with a borrowed answer or an error. */
typedef void page_action_done_fn(yyjson_val *answer, const GError *error, void *user);
void page_action_start(const struct page_action *action, struct workspace *workspace,
                       yyjson_doc *params, struct cancel *cancel, page_action_done_fn *on_done,
                       void *user);
