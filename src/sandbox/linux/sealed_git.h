/* Explains a read-only git folder, since some commands, `git stash` among them, fail in silence. */
#pragma once

#include "sandbox/linux/caller.h"

/* For a file that could not be created. Whether it was git's, in a command that has to write. */
bool sealed_git_was_needed(const struct calling_thread *caller, const struct place *place);
