#include "platform/folder_watch.h"

#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

int folder_watch_open(void)
{
    return inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
}

bool folder_watch_add(int watch, const char *path)
{
    return inotify_add_watch(watch, path, IN_CREATE | IN_MOVED_TO | IN_DONT_FOLLOW) >= 0;
}

bool folder_watch_take_news(int watch, bool (*matters)(const char *name))
{
    alignas(struct inotify_event) char events[16 << 10];
    bool has_news = false;
    for (ssize_t length; (length = read(watch, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + length;) {
            const struct inotify_event *event = (const void *)at;
            has_news = has_news || event->mask & (IN_ISDIR | IN_Q_OVERFLOW) ||
                       (event->len && matters(event->name));
            at += sizeof *event + event->len;
        }
    }
    return has_news;
}
