/* The shape of JSON values, gathered as they go by and written like a TypeScript type:
 *
 *     {total: number, rows: [500 × {id: number, state: "open"|"closed", note?: string|null}]}
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum outline_type {
    OUTLINE_OBJECT,
    OUTLINE_ARRAY,
    OUTLINE_STRING,
    OUTLINE_NUMBER,
    OUTLINE_BOOLEAN,
    OUTLINE_NULL,
    OUTLINE_TYPES
};

/* All the values found at one path. */
struct outline;

struct outline *outline_new(void);
void outline_free(struct outline *root);
typedef struct outline Outline;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outline, outline_free)

/* The outline of an object's member or an array's items; NULL once the whole has grown too big.
 * Keys and strings are given as they are written, without their quotes. */
struct outline *outline_member(struct outline *object, const char *key);
struct outline *outline_items(struct outline *array);

/* Records a value. `text` is a string's, and `length` an array's. */
void outline_add(struct outline *outline, enum outline_type type, const char *text, gint64 length);

/* The first key of the outermost object, or NULL. */
const char *outline_first_key(const struct outline *outline);

/* Leaves out detail, the deepest first, to fit max_bytes. */
char *outline_describe(const struct outline *outline, size_t max_bytes);
