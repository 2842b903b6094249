/* Hears of new names in some folders, so that they need not be listed again to find out. */
#pragma once

#include <stdbool.h>

/* Returns a descriptor, or -1. Closing it takes milliseconds, so it is not for a brief process. */
int folder_watch_open(void);

/* Not its subfolders. False if the system allows no more. */
bool folder_watch_add(int watch, const char *path);

/* Whether a folder, or a file whose name `matters`, may have come since the last call. Never waits.
 */
bool folder_watch_take_news(int watch, bool (*matters)(const char *name));
