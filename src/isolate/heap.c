#include "isolate/heap.h"

#include "isolate/isolate.h"

#include <malloc.h>
#include <unistd.h>

/* A collection writes to every object, and so copies every page that is shared with the runner.
 * Short scripts are spared it. */
enum {
    UNCOLLECTED_BYTES = 8 << 20
};

static size_t used_bytes, limit_bytes = SIZE_MAX;

static size_t usable_size(const void *block)
{
    return malloc_usable_size((void *)block);
}

static void *reallocate(JSMallocState *state, void *block, size_t size)
{
    used_bytes -= usable_size(block);
    if (size == 0) {
        free(block);
        block = NULL;
    } else if (used_bytes + size > limit_bytes || !(block = realloc(block, size))) {
        _exit(ISOLATE_EXIT_MEMORY);
    }
    state->malloc_size = used_bytes += usable_size(block);
    return block;
}

static void *allocate(JSMallocState *state, size_t size)
{
    return reallocate(state, NULL, MAX(size, 1));
}

static void release(JSMallocState *state, void *block)
{
    reallocate(state, block, 0);
}

JSRuntime *heap_new_runtime(void)
{
    static const JSMallocFunctions functions = {allocate, release, reallocate, usable_size};
    JSRuntime *runtime = JS_NewRuntime2(&functions, NULL);
    heap_resume_collection(runtime);
    return runtime;
}

void heap_set_limit(size_t bytes)
{
    limit_bytes = bytes;
}

void heap_pause_collection(JSRuntime *runtime)
{
    JS_SetGCThreshold(runtime, SIZE_MAX);
}

void heap_resume_collection(JSRuntime *runtime)
{
    JS_SetGCThreshold(runtime, used_bytes + MAX(used_bytes / 2, UNCOLLECTED_BYTES));
}
