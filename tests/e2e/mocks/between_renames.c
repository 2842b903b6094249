/* A library to preload, which stops a program at a chosen instant of its work on files.
 *
 * The instants just before and just after each renameat() and renameat2() are numbered from 1. At
 * instant N the shell command in DO_N runs, and is waited for. With NO_RENAME_FLAGS set,
 * renameat2() refuses its flags, as it does on NFS. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void pass_instant(void)
{
    static int instant;
    int cause = errno;
    char name[32];
    snprintf(name, sizeof name, "DO_%d", ++instant);
    if (getenv(name) && system(getenv(name)) < 0)
        abort();
    errno = cause;
}

/* Programs that this one starts are left alone. */
__attribute__((constructor)) static void start(void)
{
    unsetenv("LD_PRELOAD");
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    if (flags && getenv("NO_RENAME_FLAGS")) {
        errno = EINVAL;
        return -1;
    }
    pass_instant();
    int result = syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
    pass_instant();
    return result;
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    return renameat2(from_folder, from, to_folder, to, 0);
}
