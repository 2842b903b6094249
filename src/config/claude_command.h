/* The command line of the Claude Code that this process runs under. Its options last for one
 * session and are in no file, and it tells neither servers nor hooks of them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct claude_command {
    GStrv allowed, disallowed; /* permission rules */
    char *settings_json;       /* --settings gives one of these two */
    char *settings_file;       /* absolute */
    bool is_unattended;        /* nobody can be asked to allow a tool */
};

/* Never NULL: under another host, all of it is empty. */
const struct claude_command *claude_command(void);
