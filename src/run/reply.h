/* The text of a reply, within the configured limits. Every reply is bounded here. */
#pragma once

#include "config/config.h"

/* `notes` are the status lines that a reply ends with. These are they, within their share. */
char *reply_status(const GString *notes, const struct limits *limits);

/* `text`, made safe and cut if need be, and then the notes. */
GString *reply_compose(const char *text, size_t length, const GString *notes,
                       const struct limits *limits);
