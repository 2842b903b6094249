/* Numbers that must outlast the audit database's failures, each the length of an empty, sparse file
 * beside it. A length has no bit to flip, and grows on a full disk. These block. */
#pragma once

#include "base/error.h"

/* 0 if there is no such counter. `changed_ms` may be NULL. */
gint64 counter_read(const char *name, gint64 *changed_ms);

/* A descriptor for the next two, or -1. */
int counter_open(const char *name, GError **error);

/* These set errno when they fail. */
bool counter_add(int fd, gint64 amount);
bool counter_raise(int fd, gint64 at_least);
