/* ctx_query: runs a script in the isolate. */
#include "tools/script.h"

static void handle(struct request *request)
{
    struct script script = script_of(request);
    script_run(request, &script);
}

static const struct param params[] = {
    {"code", PARAM_STRING, .required = true, .takes_nul = true},
    {"intent", PARAM_STRING},
    {"timeoutMs", PARAM_INTEGER, .alias = "timeout"},
    {0},
};

const struct tool query_tool = {
    .name = "ctx_query",
    .description = "Run read-only JS/TS (no Node). Here and in ctx_execute: "
                   "await tools.server.tool(args), .stage(args) for writes; ctx.read(path|id), "
                   "files(glob), findTools, save, load, image (Python: no await).",
    .params = params,
    .read_only = true,
    .handle = handle,
};
