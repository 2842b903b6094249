#include "platform/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

void *memory_new_pages(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

size_t memory_stack_bytes(void)
{
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    return stack.rlim_cur;
}
