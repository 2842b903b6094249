/* Libraries that are loaded on first use, because linking them would slow every start.
 *
 *     #define GUMBO_FUNCTIONS(X) X(gumbo_parse) X(gumbo_destroy_output)
 *     LIBRARY_DEFINE(gumbo, "libgumbo.so.1 libgumbo.so.2", GUMBO_FUNCTIONS);
 *
 *     if (library_load(&gumbo.library, error))
 *         gumbo.gumbo_parse(html);
 */
#pragma once

#include "base/error.h"

struct library {
    const char *files;     /* the names it has on different systems, separated by spaces */
    const char *functions; /* likewise; their pointers follow this struct, in order */
    bool loaded;
};

#define LIBRARY_POINTER(name) __typeof__(name) *name;
#define LIBRARY_NAME(name) #name " "
#define LIBRARY_DEFINE(variable, files, FUNCTIONS)                                                 \
    static struct {                                                                                \
        struct library library;                                                                    \
        FUNCTIONS(LIBRARY_POINTER)                                                                 \
    } variable = {{files, FUNCTIONS(LIBRARY_NAME)}}

/* Does nothing once it has succeeded. Any thread may call it. */
bool library_load(struct library *library, GError **error);
