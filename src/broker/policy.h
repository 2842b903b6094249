/* The class of each upstream tool: the one place where it is decided. */
#pragma once

#include "base/config.h"

/* From the most lenient to the strictest. */
enum tool_class {
    CLASS_READ,  /* any script may call it */
    CLASS_ALLOW, /* a write that needs no approval */
    CLASS_ASK,   /* a write that a person approves */
    CLASS_DENY,  /* hidden and refused */
};
extern const char *const tool_class_names[]; /* NULL-terminated */
