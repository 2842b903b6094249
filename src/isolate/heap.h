/* The engine's memory. Passing the limit ends the process, since a script could catch an exception
 * and go on to give an answer that is wrong. */
#pragma once

#include <quickjs.h>

JSRuntime *heap_new_runtime(void);

/* These are for the one runtime that a process has. */
void heap_set_limit(size_t bytes);

/* Gives up the room left among the blocks so far, which is about to be shared with children. */
void heap_start_afresh(void);

/* Collecting cycles is wasted on a value that is still being built. */
void heap_pause_collection(JSRuntime *runtime);
void heap_resume_collection(JSRuntime *runtime);
