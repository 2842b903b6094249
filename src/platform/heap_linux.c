#include "platform/heap.h"

#include <malloc.h>

void heap_prepare_for_threads(void)
{
    mallopt(M_ARENA_MAX, 1); /* malloc_trim() cannot shorten any other arena */
}

void heap_trim(void)
{
    malloc_trim(0);
}
