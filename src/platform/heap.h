/* Giving memory back to the system, where the C library does not by itself. */
#pragma once

/* Call it before starting threads, or what they allocate cannot be trimmed. */
void heap_prepare_for_threads(void);
void heap_trim(void);
