/* Sluice as a host's own installer adds it: Claude Code's plugin and Gemini CLI's extension, whose
 * files are in packaging/. Where `sluice install` has been run too, the extension gives way. */
#pragma once

#include "hosts/host.h"

/* Whether the user has it, or has it for this project. */
bool extension_is_installed(const struct host *host, const struct project *project);

/* For a process that the extension has started: whether the host's settings start one like it. In
 * doubt they do not, since twice is better than never. */
bool extension_hook_is_spare(const struct host *host, const char *event);
bool extension_server_is_spare(void); /* in Claude Code; Gemini CLI sees to this itself */
