#include "sandbox/linux/watchdog.h"

#include "base/loop.h"
#include "sandbox/linux/process_tree.h"

#include <fts.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
    MIN_INTERVAL_MS = 25,
    MAX_INTERVAL_MS = 250,
    REST_PER_WORK = 40, /* so that watching takes about a fortieth of a core */
    MEGABYTE = 1 << 20,
};

static gint64 bytes_in_mount(int fd)
{
    struct statvfs usage;
    return fstatvfs(fd, &usage) < 0 ? 0 : (usage.f_blocks - usage.f_bfree) * usage.f_frsize;
}

static gint64 bytes_in_folder(const char *path)
{
    gint64 bytes = 0;
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return 0;
    for (FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            bytes += entry->fts_statp->st_blocks * 512;
    fts_close(walk);
    return bytes;
}

static gint64 rest_ms(gint64 work_began_us)
{
    return MAX((g_get_monotonic_time() - work_began_us) * REST_PER_WORK / 1000, MIN_INTERVAL_MS);
}

/* Only growth counts against a run, or none could start to clear a space that is full. */
static bool check_scratch(struct watchdog *watchdog, GError **error)
{
    gint64 began_us = g_get_monotonic_time();
    gint64 before = watchdog->scratch_bytes;
    watchdog->scratch_bytes = watchdog->scratch_mount >= 0
                                  ? bytes_in_mount(watchdog->scratch_mount)
                                  : bytes_in_folder(watchdog->scratch_folder);
    watchdog->walk_at_ms = clock_steady_ms() + rest_ms(began_us);
    bool grew = before >= 0 && watchdog->scratch_bytes > before;
    return !grew || watchdog->scratch_bytes < watchdog->limits.scratch_mb * MEGABYTE ||
           fail(error, ERROR_SCRATCH_LIMIT,
                "scratch space (temporary files) passed %" G_GINT64_FORMAT
                " MB; delete some of them, or raise limits.scratchMb",
                watchdog->limits.scratch_mb);
}

static gint64 reaped_cpu_ms(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

static gint64 private_bytes(const GArray *tree)
{
    gint64 bytes = 0;
    for (guint i = 0; i < tree->len; i++)
        bytes += process_tree_private_bytes(&g_array_index(tree, struct process_usage, i));
    return bytes;
}

static bool check_tree(const struct limits *limits, GError **error)
{
    g_autoptr(GArray) tree = process_tree_list();
    struct process_usage sum = {.cpu_ms = reaped_cpu_ms()};
    for (guint i = 0; i < tree->len; i++) {
        const struct process_usage *usage = &g_array_index(tree, struct process_usage, i);
        sum.threads += usage->threads;
        sum.cpu_ms += usage->cpu_ms;
        sum.rss_bytes += usage->rss_bytes;
    }

    if (sum.threads > limits->processes)
        return fail(error, ERROR_PROCESS_LIMIT,
                    "more than %" G_GINT64_FORMAT
                    " processes and threads; run fewer at once, or raise limits.processes",
                    limits->processes);
    if (limits->cpu_seconds && sum.cpu_ms > limits->cpu_seconds * 1000)
        return fail(error, ERROR_CPU_LIMIT,
                    "used more than %" G_GINT64_FORMAT
                    " s of CPU time; run it with background: true, or raise limits.cpuSeconds",
                    limits->cpu_seconds);
    gint64 max_bytes = limits->memory_mb * MEGABYTE;
    if (sum.rss_bytes > max_bytes && private_bytes(tree) > max_bytes)
        return fail(error, ERROR_MEMORY_LIMIT,
                    "used more than %" G_GINT64_FORMAT
                    " MB of memory; stream the data, or raise limits.memoryMb",
                    limits->memory_mb);
    return true;
}

void watchdog_start(struct watchdog *watchdog)
{
    watchdog->scratch_bytes = -1;
    check_scratch(watchdog, NULL);
    watchdog->check_at_ms = clock_steady_ms() + MIN_INTERVAL_MS;
}

int watchdog_delay_ms(const struct watchdog *watchdog)
{
    gint64 delay_ms = watchdog->check_at_ms - clock_steady_ms();
    return MAX(delay_ms, 0);
}

bool watchdog_check(struct watchdog *watchdog, GError **error)
{
    if (watchdog_delay_ms(watchdog) > 0)
        return true;
    gint64 began_us = g_get_monotonic_time();
    if (!check_tree(&watchdog->limits, error))
        return false;
    gint64 interval_ms = rest_ms(began_us);
    watchdog->check_at_ms = clock_steady_ms() + MIN(interval_ms, MAX_INTERVAL_MS);
    return clock_steady_ms() < watchdog->walk_at_ms || check_scratch(watchdog, error);
}

bool watchdog_check_last(struct watchdog *watchdog, bool script_failed, GError **error)
{
    /* A shell gives up at once when fork() fails, and leaves its children to tell why. */
    if (script_failed && !check_tree(&watchdog->limits, error))
        return false;
    return check_scratch(watchdog, error);
}
