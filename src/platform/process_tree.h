/* Whether the agent that called a hook has our tools. No host says, so we look at the processes. */
#pragma once

#include <stdbool.h>

/* Whether one of this process's ancestors runs `sluice serve` for the same home folder. With
 * `counts_cousins`, another child of an ancestor may run it, as in editors. */
bool server_is_present(bool counts_cousins);
