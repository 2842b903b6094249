/* The processes that descend from this one, which must be a subreaper or the init of a namespace:
 * then no descendant can leave, whether by setsid() or by forking twice. */
#pragma once

#include "base/error.h"

struct process_usage {
    int pid;
    int parent;
    gint64 threads;
    gint64 cpu_ms;    /* with that of the children it has reaped */
    gint64 rss_bytes; /* an upper bound: see process_tree_private_bytes() */
};

/* Of struct process_usage. */
GArray *process_tree_list(void);

/* Memory that no file backs, with pages shared between forks counted once. Slow. */
gint64 process_tree_private_bytes(const struct process_usage *usage);

/* Kills our children but those whose pids are in `spared`, which may be NULL. False if none. */
bool process_tree_kill_children(const GArray *spared);

/* Kills and reaps every descendant. */
void process_tree_end(void);
