#include "isolate/port.h"

#include "base/json.h"
#include "isolate/heap.h"
#include "sandbox/sandbox.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_BYTES = 256 << 10,
    MAX_DEPTH = 2000,
    /* Below this a reply is too small for a pause to pay, and frequent pauses would put off
     * collection for ever. */
    LARGE_REPLY_BYTES = 1 << 20,
};

static const gint64 max_safe_integer = (G_GINT64_CONSTANT(1) << 53) - 1;

/* Bytes that are taken from the front. */
struct queue {
    char *bytes;
    size_t start, end, capacity;
};

static struct queue outgoing, incoming;

/* Returns where `length` more bytes may be written. */
static char *queue_reserve(struct queue *queue, size_t length)
{
    size_t held = queue->end - queue->start;
    if (queue->start > held) {
        memmove(queue->bytes, queue->bytes + queue->start, held);
        queue->start = 0;
        queue->end = held;
    }
    if (queue->end + length > queue->capacity) {
        queue->capacity = 2 * (queue->end + length);
        queue->bytes = g_realloc(queue->bytes, queue->capacity);
    }
    return queue->bytes + queue->end;
}

static void flush(void)
{
    ssize_t count = send(LAUNCH_BRIDGE, outgoing.bytes + outgoing.start,
                         outgoing.end - outgoing.start, MSG_DONTWAIT);
    outgoing.start += MAX(count, 0);
}

void port_send(const char *line, size_t length)
{
    char *room = queue_reserve(&outgoing, length + 1);
    memcpy(room, line, length);
    room[length] = '\n';
    outgoing.end += length + 1;
    flush();
}

/* A number that yyjson kept as text, being too large for 64 bits or for a double. */
static JSValue convert_raw(JSContext *js, const char *digits)
{
    if (strpbrk(digits, ".eE"))
        return JS_NewFloat64(js, g_ascii_strtod(digits, NULL));
    g_autofree char *literal = g_strconcat(digits, "n", NULL);
    return JS_Eval(js, literal, strlen(literal), "number", JS_EVAL_TYPE_GLOBAL);
}

static JSValue convert_number(JSContext *js, yyjson_val *number)
{
    if (yyjson_is_real(number))
        return JS_NewFloat64(js, yyjson_get_real(number));
    if (yyjson_is_uint(number) && yyjson_get_uint(number) > (guint64)max_safe_integer)
        return JS_NewBigUint64(js, yyjson_get_uint(number));
    gint64 integer = yyjson_get_sint(number);
    return integer < -max_safe_integer ? JS_NewBigInt64(js, integer) : JS_NewInt64(js, integer);
}

static JSValue convert(JSContext *js, yyjson_val *value, int depth);

/* Takes `key`. Defining, unlike assigning, leaves "__proto__" an ordinary key. */
static bool add_member(JSContext *js, JSValue container, JSAtom key, yyjson_val *value, int depth)
{
    JSValue member = convert(js, value, depth + 1);
    bool added = !JS_IsException(member) &&
                 JS_DefinePropertyValue(js, container, key, member, JS_PROP_C_W_E) >= 0;
    JS_FreeAtom(js, key);
    return added;
}

static JSValue convert_container(JSContext *js, yyjson_val *value, int depth)
{
    if (depth > MAX_DEPTH)
        return JS_ThrowRangeError(js, "TOO_LARGE: a result is nested over %d deep", MAX_DEPTH);

    JSValue container = yyjson_is_arr(value) ? JS_NewArray(js) : JS_NewObject(js);
    bool whole = true;
    size_t index, count;
    yyjson_val *key, *member;
    if (yyjson_is_arr(value)) {
        yyjson_arr_foreach(value, index, count, member)
            whole = whole && add_member(js, container, JS_NewAtomUInt32(js, index), member, depth);
    } else {
        yyjson_obj_foreach(value, index, count, key, member)
            whole = whole && add_member(js, container,
                                        JS_NewAtomLen(js, yyjson_get_str(key), yyjson_get_len(key)),
                                        member, depth);
    }
    if (whole)
        return container;
    JS_FreeValue(js, container);
    return JS_EXCEPTION;
}

static JSValue convert(JSContext *js, yyjson_val *value, int depth)
{
    switch (yyjson_get_type(value)) {
    case YYJSON_TYPE_ARR:
    case YYJSON_TYPE_OBJ:
        return convert_container(js, value, depth);
    case YYJSON_TYPE_STR:
        return JS_NewStringLen(js, yyjson_get_str(value), yyjson_get_len(value));
    case YYJSON_TYPE_NUM:
        return convert_number(js, value);
    case YYJSON_TYPE_RAW:
        return convert_raw(js, yyjson_get_raw(value));
    case YYJSON_TYPE_BOOL:
        return JS_NewBool(js, yyjson_get_bool(value));
    default:
        return JS_NULL;
    }
}

static JSValue take_reply(JSContext *js, const char *newline)
{
    const char *line = incoming.bytes + incoming.start;
    size_t length = newline - line;
    incoming.start += length + 1;

    g_autoptr(yyjson_doc) doc = json_parse(line, length, NULL);
    if (!doc)
        return JS_ThrowInternalError(js, "MEMORY_LIMIT: no room for a result of %zu B", length);

    if (length >= LARGE_REPLY_BYTES)
        heap_pause_collection(JS_GetRuntime(js));
    JSValue reply = convert(js, yyjson_doc_get_root(doc), 0);
    if (length >= LARGE_REPLY_BYTES)
        heap_resume_collection(JS_GetRuntime(js));
    return reply;
}

/* Whether to read now. Sends meanwhile, and reads before all is sent: the server stops taking our
 * requests while we leave its replies unread. */
static bool await_input(int timeout_ms)
{
    for (;;) {
        bool has_unsent = outgoing.start < outgoing.end;
        if (!has_unsent && timeout_ms < 0)
            return true;
        struct pollfd port = {LAUNCH_BRIDGE, POLLIN | (has_unsent ? POLLOUT : 0)};
        if (poll(&port, 1, timeout_ms) <= 0)
            return false;
        if (port.revents & POLLOUT)
            flush();
        if (port.revents != POLLOUT)
            return true;
    }
}

JSValue port_receive(JSContext *js, int timeout_ms)
{
    static size_t scanned; /* bytes at the front of `incoming` that hold no newline */
    for (;;) {
        size_t held = incoming.end - incoming.start;
        const char *newline =
            held ? memchr(incoming.bytes + incoming.start + scanned, '\n', held - scanned) : NULL;
        scanned = newline ? 0 : held;
        if (newline)
            return take_reply(js, newline);

        if (!await_input(timeout_ms))
            return JS_UNDEFINED;
        ssize_t count = TEMP_FAILURE_RETRY(
            read(LAUNCH_BRIDGE, queue_reserve(&incoming, READ_BYTES), READ_BYTES));
        if (count <= 0)
            return JS_ThrowInternalError(js, "Sluice closed the bridge");
        incoming.end += count;
    }
}
