#include "platform/this_process.h"

#include "platform/fd.h"

#include <locale.h>
#include <sys/resource.h>
#include <unistd.h>

static const int interrupting[] = {SIGINT, SIGTERM, SIGHUP};

static struct {
    uv_signal_t handles[G_N_ELEMENTS(interrupting)];
    loop_fn *fn;
    void *data;
} interrupt;

static const char *deadline_output;

void this_process_prepare(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void on_signal(uv_signal_t *handle, int number)
{
    loop_fn *fn = interrupt.fn;
    void *data = interrupt.data;
    this_process_on_interrupt(NULL, NULL);
    fn(data);
}

static bool is_under_nohup(void)
{
    struct sigaction hangup;
    return sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN;
}

void this_process_on_interrupt(loop_fn *fn, void *data)
{
    interrupt.fn = fn;
    interrupt.data = data;
    for (size_t i = 0; i < G_N_ELEMENTS(interrupting); i++) {
        uv_signal_t *handle = &interrupt.handles[i];
        if (!handle->loop)
            uv_signal_init(uv_default_loop(), handle);
        uv_unref((uv_handle_t *)handle);
        if (fn && !(interrupting[i] == SIGHUP && is_under_nohup()))
            uv_signal_start(handle, on_signal, interrupting[i]);
        else
            uv_signal_stop(handle);
    }
}

static void on_deadline(int number)
{
    _exit(write(STDOUT_FILENO, deadline_output, strlen(deadline_output)) < 0);
}

void this_process_set_deadline(unsigned seconds, const char *output)
{
    if (output) {
        deadline_output = output;
        signal(SIGALRM, on_deadline);
    }
    alarm(seconds);
}

void this_process_limit_cpu(unsigned seconds)
{
    setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

void this_process_allow_files(unsigned count)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, count));
    setrlimit(RLIMIT_NOFILE, &limit);
}

GString *this_process_read_input(size_t max_bytes, GError **error)
{
    return fd_read_all(STDIN_FILENO, max_bytes, "standard input", error);
}
