#include "isolate/json_value.h"

#include <math.h>

enum {
    MAX_DEPTH = 2000,
    MAX_WRITTEN_DEPTH = 100, /* a cycle shows itself by passing this */
};

static const gint64 max_safe_integer = (G_GINT64_CONSTANT(1) << 53) - 1;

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
        yyjson_arr_foreach(value, index, count, member) whole =
            whole && add_member(js, container, JS_NewAtomUInt32(js, index), member, depth);
    } else {
        yyjson_obj_foreach(value, index, count, key, member) whole =
            whole &&
            add_member(js, container, JS_NewAtomLen(js, yyjson_get_str(key), yyjson_get_len(key)),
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

JSValue json_value_from_json(JSContext *js, yyjson_val *value)
{
    return convert(js, value, 0);
}

struct writer {
    JSContext *js;
    yyjson_mut_doc *doc;
    JSValue object, array; /* empty ones, to compare others with */
};

/* These all return NULL for what is not plain data. */
static yyjson_mut_val *build(const struct writer *writer, JSValue value, int depth);

/* Takes `value`. */
static yyjson_mut_val *build_owned(const struct writer *writer, JSValue value, int depth)
{
    yyjson_mut_val *built = build(writer, value, depth);
    JS_FreeValue(writer->js, value);
    return built;
}

static yyjson_mut_val *build_text(const struct writer *writer, JSValue value)
{
    size_t length;
    const char *text = JS_ToCStringLen(writer->js, &length, value);
    yyjson_mut_val *built = JS_IsString(value) ? yyjson_mut_strncpy(writer->doc, text, length)
                                               : yyjson_mut_rawncpy(writer->doc, text, length);
    JS_FreeCString(writer->js, text);
    return built;
}

static yyjson_mut_val *build_array(const struct writer *writer, JSValue array, int depth)
{
    guint32 length = 0;
    JS_ToUint32(writer->js, &length, JS_GetPropertyStr(writer->js, array, "length"));
    yyjson_mut_val *built = yyjson_mut_arr(writer->doc);
    for (guint32 i = 0; i < length; i++) {
        JSValue item = JS_GetPropertyUint32(writer->js, array, i);
        if (!yyjson_mut_arr_append(built, build_owned(writer, item, depth + 1)))
            return NULL;
    }
    return built;
}

static yyjson_mut_val *build_object(const struct writer *writer, JSValue object, int depth)
{
    JSContext *js = writer->js;
    JSPropertyEnum *keys;
    guint32 count;
    if (JS_GetOwnPropertyNames(js, &keys, &count, object, JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY))
        return NULL;

    yyjson_mut_val *built = yyjson_mut_obj(writer->doc);
    for (guint32 i = 0; i < count; i++) {
        JSValue member = built ? JS_GetProperty(js, object, keys[i].atom) : JS_UNDEFINED;
        if (!JS_IsUndefined(member) &&
            !yyjson_mut_obj_add(built, build_owned(writer, JS_AtomToString(js, keys[i].atom), 0),
                                build_owned(writer, member, depth + 1)))
            built = NULL;
        JS_FreeAtom(js, keys[i].atom);
    }
    js_free(js, keys);
    return built;
}

static bool is_like(JSContext *js, JSValue value, JSValue model)
{
    if (JS_GetClassID(value) != JS_GetClassID(model))
        return false;
    JSValue prototype = JS_GetPrototype(js, value), expected = JS_GetPrototype(js, model);
    bool same = JS_StrictEq(js, prototype, expected);
    JS_FreeValue(js, prototype);
    JS_FreeValue(js, expected);
    return same;
}

static yyjson_mut_val *build(const struct writer *writer, JSValue value, int depth)
{
    JSContext *js = writer->js;
    if (JS_VALUE_GET_TAG(value) == JS_TAG_INT)
        return yyjson_mut_int(writer->doc, JS_VALUE_GET_INT(value));
    if (JS_IsNumber(value))
        return isfinite(JS_VALUE_GET_FLOAT64(value)) ? build_text(writer, value) : NULL;
    if (JS_IsString(value) || JS_IsBigInt(js, value) || JS_IsBool(value) || JS_IsNull(value))
        return build_text(writer, value);
    if (depth > MAX_WRITTEN_DEPTH)
        return NULL;
    if (is_like(js, value, writer->object))
        return build_object(writer, value, depth);
    return is_like(js, value, writer->array) ? build_array(writer, value, depth) : NULL;
}

JSValue json_value_to_json(JSContext *js, JSValue value)
{
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    struct writer writer = {js, doc, JS_NewObject(js), JS_NewArray(js)};
    size_t length;
    g_autofree char *text = yyjson_mut_val_write(build(&writer, value, 0), 0, &length);
    JS_FreeValue(js, writer.object);
    JS_FreeValue(js, writer.array);
    if (text)
        return JS_NewStringLen(js, text, length);
    JS_FreeValue(js, JS_GetException(js)); /* a getter's, which the caller will meet again */
    return JS_UNDEFINED;
}
