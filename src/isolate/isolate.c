#include "isolate/isolate.h"

#include "isolate/engine.h"
#include "isolate/heap.h"
#include "platform/fd.h"
#include "platform/memory.h"

enum {
    MAX_STACK_BYTES = 4 << 20
};

/* Made before the fork and never freed: each child has a copy for the length of one script. */
static JSContext *js;
static JSValue main_function;

static JSModuleDef *refuse_import(JSContext *context, const char *name, void *unused)
{
    JS_ThrowReferenceError(context,
                           "cannot import '%s': ctx_query has no modules. Use ctx.read, ctx.files "
                           "and tools, or ctx_execute for Node",
                           name);
    return NULL;
}

static bool evaluate(const char *text, size_t length)
{
    JS_UpdateStackTop(JS_GetRuntime(js));
    JSValue code = JS_NewStringLen(js, text, length);
    JSValue succeeded = JS_Call(js, main_function, JS_UNDEFINED, 1, &code);
    JS_FreeValue(js, code);
    return JS_IsBool(succeeded) && JS_ToBool(js, succeeded);
}

/* A script that does nothing. The runner thereby sets up, once for all, what the engine makes on
 * first use; and a child takes the page faults on which most of a short script's time goes. */
void isolate_warm_up(void)
{
    static const char script[] =
        "return void await [{ a: `${1}` }].map((x) => JSON.stringify(x.a))";
    evaluate(script, strlen(script));
}

void isolate_prepare(void)
{
    JSRuntime *runtime = heap_new_runtime();
    size_t stack_bytes = memory_stack_bytes();
    JS_SetMaxStackSize(runtime, MIN(stack_bytes / 2, MAX_STACK_BYTES));
    JS_SetModuleLoaderFunc(runtime, NULL, refuse_import, NULL);
    js = JS_NewContext(runtime);

    JS_SetStripInfo(runtime, JS_STRIP_DEBUG);
    JSValue exports = engine_load(js, "src/isolate/main.cjs");
    JS_SetStripInfo(runtime, 0);
    if (JS_IsException(exports))
        g_error("the isolate's prelude failed: %s", JS_ToCString(js, JS_GetException(js)));
    main_function = JS_GetPropertyStr(js, exports, "main");
    isolate_warm_up();
    heap_start_afresh();
}

int isolate_run(size_t memory_bytes)
{
    heap_set_limit(memory_bytes);
    gint64 length = fd_seek(ISOLATE_SCRIPT_FD, 0, SEEK_END);
    char *code = js_malloc(js, length + 1);
    bool is_read = fd_read_at(ISOLATE_SCRIPT_FD, code, length, 0) == length;
    return is_read && evaluate(code, length) ? EXIT_SUCCESS : EXIT_FAILURE;
}
