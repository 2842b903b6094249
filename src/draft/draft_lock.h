/* Lets applies take turns. The locks are on the project's own folders, so they hold between
 * processes that share no data folder, leave no file behind, and end with their holder. */
#pragma once

#include "base/error.h"

/* Waits until nobody has locked the tree at `folder`, one that holds it or one inside it. Fails
 * with CONFLICT after a minute. Freeing the result unlocks. */
GArray *draft_lock_tree(const char *folder, GError **error);
