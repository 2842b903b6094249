/* The primitives that the isolate's own JavaScript is built on. engine.d.ts has their contracts. */
#pragma once

#include <quickjs.h>

/* Evaluates one of our CommonJS files, named by its path in the source tree, and returns what it
 * exports. The file sees `engine`, and a `require` that evaluates anew each time. */
JSValue engine_load(JSContext *js, const char *path);
