/* Which projects' .sluice.json files the user has accepted, each pinned to its content. */
#pragma once

#include "base/error.h"

/* The file that holds the pins. */
char *trust_file(void);

/* Fails if that file is damaged, newer or unreadable, so that pins may have been lost. */
bool trust_check(GError **error);

bool trust_is_pinned(const char *path, const GString *content);

/* A NULL `content` removes the pin. */
bool trust_pin(const char *path, const GString *content, GError **error);
