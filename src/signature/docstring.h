/* Servers in Python describe a tool by its docstring, and its arguments only in there:
 *
 *     Args:
 *         city (str): Name of the city
 */
#pragma once

#include "base/json.h"

/* A copy of a tool's definition in which each such entry has become its argument's description.
 * NULL if there is none, or every argument has a description of its own. */
yyjson_doc *docstring_spread(yyjson_val *definition);
