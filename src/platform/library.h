/* Libraries that are loaded on first use, because linking them would slow every start.
 *
 *     #define MHD_FUNCTIONS(X) X(MHD_run) X(MHD_stop_daemon)
 *     LIBRARY_DEFINE(mhd, LIBMICROHTTPD_SONAME, MHD_FUNCTIONS);
 *
 *     if (library_load(&mhd.library, error))
 *         mhd.MHD_run(daemon);
 */
#pragma once

#include "base/error.h"

#include <sonames.h>

struct library {
    const char *soname;    /* the one that was built against, from sonames.h */
    const char *functions; /* separated by spaces; their pointers follow this struct, in order */
    bool loaded;
};

#define LIBRARY_POINTER(name) __typeof__(name) *name;
#define LIBRARY_NAME(name) #name " "
#define LIBRARY_DEFINE(variable, soname, FUNCTIONS)                                                \
    static struct {                                                                                \
        struct library library;                                                                    \
        FUNCTIONS(LIBRARY_POINTER)                                                                 \
    } variable = {{soname, FUNCTIONS(LIBRARY_NAME)}}

/* Does nothing once it has succeeded. Any thread may call it. */
bool library_load(struct library *library, GError **error);
