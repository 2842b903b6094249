/* Plain data between JSON and JavaScript, with integers past 2^53 as BigInts. */
#pragma once

#include "base/json.h"

#include <quickjs.h>

JSValue json_value_from_json(JSContext *js, yyjson_val *value);

/* JSON text; or undefined if there is anything in `value` that needs a decision, such as a Date, a
 * function, NaN or a cycle. */
JSValue json_value_to_json(JSContext *js, JSValue value);
