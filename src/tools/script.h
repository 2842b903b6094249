/* What ctx_execute and ctx_query share: running a script for a request. */
#pragma once

#include "run/run.h"
#include "tools/request.h"

/* A script with the request's `code` and `timeoutMs`, and the configured mode. */
struct script script_of(struct request *request);

/* Calls `then` once a runner stands ready, at once if one does; or ends a cancelled request. */
void script_await_runner(struct request *request, bool is_isolate, enum sandbox_mode mode,
                         void (*then)(struct request *request));

/* Runs it in the foreground, stopping it if the request is cancelled, and ends the request. */
void script_run(struct request *request, const struct script *script);
