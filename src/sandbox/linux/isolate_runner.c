/* The process around the JavaScript isolate: no files, no sockets, no other programs. */
#include "sandbox/linux/runner.h"

#include "isolate/isolate.h"
#include "sandbox/linux/syscall_filter.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    /* The engine counts its own memory, and gives the better message: ours is the backstop. */
    MEMORY_HEADROOM_MB = 256
};

static GBytes *filter;

static bool prepare(char **folders, GError **error)
{
    tzset(); /* localtime_r() would otherwise read the zone's file when it no longer can */
    isolate_prepare();
    filter = syscall_filter_compile(FILTER_ISOLATE, error);
    return filter;
}

static bool lower_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = MIN(limit.rlim_cur, value);
    limit.rlim_max = MIN(limit.rlim_max, value + 1);
    return setrlimit(resource, &limit) == 0;
}

static bool set_limits(const struct limits *limits)
{
    /* AddressSanitizer has mapped terabytes by now, and could map no more under any limit. */
#if !defined(__SANITIZE_ADDRESS__) && !g_macro__has_feature(address_sanitizer)
    if (!lower_limit(RLIMIT_DATA, (limits->memory_mb + MEMORY_HEADROOM_MB) << 20))
        return false;
#endif
    return lower_limit(RLIMIT_CORE, 0) && lower_limit(RLIMIT_CPU, limits->cpu_seconds);
}

static bool serve(const struct order *order, GError **error)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || !set_limits(&order->limits) ||
        !syscall_filter_load(filter))
        return fail_errno(error, ERROR_NO_SANDBOX, "cannot confine the isolate");

    if (poll(&(struct pollfd){CONTROL_FD, POLLIN}, 1, 0) == 0)
        isolate_warm_up();

    int fds[LAUNCH_FDS];
    if (!runner_message_receive(CONTROL_FD, NULL, NULL, fds, LAUNCH_FDS))
        return true;
    for (int i = 0; i < LAUNCH_FDS; i++)
        dup2(fds[i], i);
    int exit_code = isolate_run(order->limits.memory_mb << 20);
    report_send(CONTROL_FD, &(struct report){REPORT_EXITED, W_EXITCODE(exit_code, 0)});
    return true;
}

const struct runner_kind isolate_runner = {"isolate", prepare, .spares = 2, .is_supervised = true,
                                           .serve = serve};
