/* TypeScript to JavaScript, through the esbuild program. Types are removed, not checked. */
#pragma once

#include "access/project.h"
#include "base/cancel.h"

/* `javascript` is borrowed, and NULL on failure: NO_RUNTIME without esbuild, or SYNTAX_ERROR with
 * the line. Each statement is on the line that it had, so no runtime needs a source map. */
typedef void typescript_done_fn(const char *javascript, const GError *error, void *user);

/* Copies `code`, which may be a module or the body of an async function. esbuild runs outside the
 * sandbox, so one that a script could have put in place is passed over (access/utility.h). */
void typescript_compile(const char *code, size_t length, const struct project *project,
                        struct cancel *cancel, typescript_done_fn *on_done, void *user);
