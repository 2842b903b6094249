/* Where the agent that makes a call is. Claude Code tells only the hook before the call, and
 * subagents share one server, so the hook leaves a note under the call's id. Nothing here fails,
 * and an id may be NULL. */
#pragma once

void call_folder_leave(const char *call_id, const char *folder);

/* NULL if no hook said. The note stays, since a call that asks the client something is repeated. */
char *call_folder_find(const char *call_id);

void call_folder_remove(const char *call_id);

/* Removes the old notes of calls that were never made. */
void call_folder_expire(void);
