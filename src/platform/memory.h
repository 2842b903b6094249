/* This process's own memory. */
#pragma once

#include <stddef.h>

/* Fresh pages that are already resident, and are never given back. NULL on failure. */
void *memory_new_pages(size_t bytes);

/* How far the main thread's stack may grow. */
size_t memory_stack_bytes(void);

/* Gives back to the system what the C library does not by itself. Prepare before starting threads,
 * or what they allocate cannot be trimmed. */
void memory_trim(void);
void memory_prepare_for_threads(void);
