/* Small blocks, which are nearly all that JavaScript makes, are cut from chunks one after another
 * and reused by size. That is faster than malloc(), and keeps what a child allocates off the pages
 * that it shares with the runner. */
#include "isolate/heap.h"

#include "isolate/isolate.h"
#include "platform/memory.h"

#include <glib.h>

enum {
    ALIGNMENT = 8,
    MAX_SMALL_BYTES = 512,
    FIRST_CHUNK_BYTES = 16 << 10,
    MAX_CHUNK_BYTES = 256 << 10,

    /* A collection writes to every object, and so copies every shared page. Short scripts are
     * spared it. */
    UNCOLLECTED_BYTES = 8 << 20,
};

struct block {
    size_t size; /* of `bytes` */
    union {
        struct block *next_free;
        char bytes[ALIGNMENT];
    };
};

static struct heap {
    struct block *free_lists[MAX_SMALL_BYTES / ALIGNMENT + 1];
    char *next, *end; /* what is left of the newest chunk */
    size_t chunk_bytes;
} heap;

static size_t used_bytes;  /* by the engine */
static size_t taken_bytes; /* from the system */
static size_t limit_bytes = SIZE_MAX;

static struct block *block_of(const void *bytes)
{
    return (struct block *)((char *)bytes - offsetof(struct block, bytes));
}

static void take(size_t bytes)
{
    if (bytes > limit_bytes || (taken_bytes += bytes) > limit_bytes)
        _Exit(ISOLATE_EXIT_MEMORY);
}

static void add_chunk(void)
{
    heap.chunk_bytes = CLAMP(2 * heap.chunk_bytes, FIRST_CHUNK_BYTES, MAX_CHUNK_BYTES);
    take(heap.chunk_bytes);
    heap.next = memory_new_pages(heap.chunk_bytes);
    if (!heap.next)
        _Exit(ISOLATE_EXIT_MEMORY);
    heap.end = heap.next + heap.chunk_bytes;
}

static struct block *new_small(size_t size)
{
    struct block *block = heap.free_lists[size / ALIGNMENT];
    if (block) {
        heap.free_lists[size / ALIGNMENT] = block->next_free;
        return block;
    }
    size_t whole = offsetof(struct block, bytes) + size;
    if ((size_t)(heap.end - heap.next) < whole)
        add_chunk();
    block = (struct block *)heap.next;
    heap.next += whole;
    return block;
}

/* `block` may be NULL. */
static struct block *resize_large(struct block *block, size_t size)
{
    taken_bytes -= block ? block->size : 0;
    take(size);
    block = realloc(block, offsetof(struct block, bytes) + size);
    if (!block)
        _Exit(ISOLATE_EXIT_MEMORY);
    return block;
}

static void *hand_out(JSMallocState *state, struct block *block, size_t size)
{
    block->size = size;
    state->malloc_size = used_bytes += size;
    return block->bytes;
}

static void *allocate(JSMallocState *state, size_t size)
{
    if (size > MAX_SMALL_BYTES)
        return hand_out(state, resize_large(NULL, size), size);
    size = (MAX(size, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return hand_out(state, new_small(size), size);
}

static void release(JSMallocState *state, void *bytes)
{
    if (!bytes)
        return;
    struct block *block = block_of(bytes);
    state->malloc_size = used_bytes -= block->size;
    if (block->size > MAX_SMALL_BYTES) {
        taken_bytes -= block->size;
        free(block);
    } else {
        block->next_free = heap.free_lists[block->size / ALIGNMENT];
        heap.free_lists[block->size / ALIGNMENT] = block;
    }
}

static size_t usable_size(const void *bytes)
{
    return bytes ? block_of(bytes)->size : 0;
}

static void *reallocate(JSMallocState *state, void *bytes, size_t size)
{
    size_t old_size = usable_size(bytes);
    if (old_size > MAX_SMALL_BYTES && size > MAX_SMALL_BYTES) {
        used_bytes -= old_size;
        return hand_out(state, resize_large(block_of(bytes), size), size);
    }
    void *moved = size ? allocate(state, size) : NULL;
    if (moved && bytes)
        memcpy(moved, bytes, MIN(size, old_size));
    release(state, bytes);
    return moved;
}

JSRuntime *heap_new_runtime(void)
{
    static const JSMallocFunctions functions = {allocate, release, reallocate, usable_size};
    JSRuntime *runtime = JS_NewRuntime2(&functions, NULL);
    heap_resume_collection(runtime);
    return runtime;
}

void heap_start_afresh(void)
{
    heap = (struct heap){0};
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
