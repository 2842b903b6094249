/* Holds this process's descendants to the limits by looking at them now and then. Resource limits
 * will not do: they bind one process each, and those on memory break Node and the JVM. */
#pragma once

#include "config/config.h"

struct watchdog {
    struct limits limits; /* cpu_seconds 0 is no limit */
    const char *scratch_folder;
    int scratch_mount; /* or else a file system of its own, whose size is the limit */

    gint64 scratch_bytes; /* when last measured; -1 for never */
    gint64 check_at_ms, walk_at_ms;
};

void watchdog_start(struct watchdog *watchdog);

/* How long until watchdog_check() has work to do. */
int watchdog_delay_ms(const struct watchdog *watchdog);

/* Fails with the code of the limit that has been passed. */
bool watchdog_check(struct watchdog *watchdog, GError **error);

/* The same once the script has exited, for a limit that it may have met between two looks. */
bool watchdog_check_last(struct watchdog *watchdog, bool script_failed, GError **error);
