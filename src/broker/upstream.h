/* The kinds of upstream. The broker reaches each through the same table of operations. */
#pragma once

#include "base/config.h"
#include "broker/catalog.h"
#include "mcp/client.h"

struct upstream_call {
    const struct catalog_tool *tool;
    yyjson_val *definition; /* catalog_definition(tool); both last until the response */
    yyjson_val *arguments;  /* an object; likewise */
    bool may_retry;         /* it is a read. Anything else must be sent at most once. */
    gint64 timeout_ms;
    struct cancel *cancel;
};

/* Takes `catalog`, which is NULL on failure. */
typedef void upstream_listed_fn(struct catalog *catalog, const GError *error, void *user);

/* Responses follow mcp/client.h: each fires once, never inside the call that asked for it, and a
 * failure is `in_doubt` unless the upstream certainly did not act or has said how it went. */
struct upstream_kind {
    /* Expands the entry's variables and copies what it needs. Starts and reads nothing. */
    void *(*open)(const struct upstream_config *config, const struct project *project,
                  loop_fn *on_tools_changed, void *user, GError **error);

    /* Text that changes when the tools may have, though the entry has not: a file's time and size.
     * It must be cheap. The operation, and what it returns, may be NULL. */
    char *(*stamp)(void *link);

    /* Writes a new catalog under `key`, which covers the entry and the stamp. The broker opens a
     * cached one by itself, so call() may come with no list() before it. */
    void (*list)(void *link, const char *key, gint64 timeout_ms, upstream_listed_fn *on_listed,
                 void *user);

    void (*call)(void *link, const struct upstream_call *call, mcp_response_fn *on_response,
                 void *user);

    /* Fails what is in flight, whose callbacks may fire later. */
    void (*close)(void *link);

    bool wraps_results; /* call() gives MCP's envelope rather than the data itself */
};

extern const struct upstream_kind mcp_upstream, openapi_upstream;
