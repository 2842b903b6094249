/* Usage: without CALL[,CALL...] PROGRAM [ARGUMENT...]
 * Runs a program on a system that refuses those calls, as a container's profile would. The
 * name "listener" takes seccomp's one listener instead, as WSL 2 does. */
#include <errno.h>
#include <seccomp.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int listens = strcmp(argv[1], "listener") == 0;
    if (listens && seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(acct), 0))
        return 125;
    for (char *name; !listens && (name = strsep(&argv[1], ","));)
        if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(name), 0))
            return 125;
    if (seccomp_load(filter) == 0 && (!listens || dup(seccomp_notify_fd(filter)) >= 0))
        execv(argv[2], argv + 2);
    return 125;
}
