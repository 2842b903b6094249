#include "platform/library.h"

#include <dlfcn.h>

bool library_load(struct library *library, GError **error)
{
    static GMutex mutex;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    if (library->loaded)
        return true;

    void *handle = dlopen(library->soname, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return fail(error, ERROR_NO_RUNTIME, "this needs the library %s; install it (%s)",
                    library->soname, dlerror());

    g_auto(GStrv) names = g_strsplit(library->functions, " ", -1);
    void **pointer = (void **)(library + 1);
    for (char **name = names; **name; name++, pointer++) {
        *pointer = dlsym(handle, *name);
        if (!*pointer)
            return fail(error, ERROR_NO_RUNTIME, "%s lacks %s; upgrade it", library->soname, *name);
    }
    library->loaded = true;
    return true;
}
