/* YAML as JSON. */
#pragma once

#include "base/json.h"

/* Reads the first document by YAML 1.2's core schema, with aliases and "<<" merges expanded and
 * every key a string. Fails with BAD_JSON, naming the line, or with TOO_LARGE. Blocks.
 * `text` must be UTF-8: libfyaml loops for ever on a directive that is not. */
yyjson_doc *yaml_parse(const char *text, size_t length, GError **error);
