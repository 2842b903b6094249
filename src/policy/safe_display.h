/* Showing a person what they are asked to approve, so that nothing in it can pass for anything
 * else. Controls, invisible characters and those that reorder text appear as \u escapes. */
#pragma once

#include "base/json.h"

/* Text on one line. */
char *safe_display_text(const char *text);

/* JSON that means exactly `value`, with a line for each of its members or items. */
char *safe_display_json(yyjson_val *value);
