/* What we add to yyjson. Parsing and writing take any depth; code that recurses over outside JSON
 * must bound itself, or refuse with json_is_deeper() first. */
#pragma once

#include "base/error.h"

#include <yyjson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(yyjson_doc, yyjson_doc_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(yyjson_mut_doc, yyjson_mut_doc_free)

/* These loop zero times over NULL or a value of another type. `key` is a string. */
#define json_each_item(item, array)                                                                \
    for (yyjson_arr_iter item##_at = yyjson_arr_iter_with(array), *item##_once = &item##_at;       \
         item##_once; item##_once = NULL)                                                          \
        for (yyjson_val * item; (item = yyjson_arr_iter_next(&item##_at));)

#define json_each_member(key, value, object)                                                       \
    for (yyjson_obj_iter key##_at = yyjson_obj_iter_with(object), *key##_once = &key##_at;         \
         key##_once;)                                                                              \
        for (const char *key G_GNUC_UNUSED; key##_once; key##_once = NULL)                         \
            for (yyjson_val * value; (value = json_next_member(&key##_at, &key));)

/* Loops over a value and all that is inside it, keys included, to any depth. A document's values
 * lie in one array, in the order of its text. */
#define json_each_within(inner, value)                                                             \
    for (yyjson_val *inner = (value), *inner##_end = inner ? unsafe_yyjson_get_next(inner) : NULL; \
         inner != inner##_end; inner++)

yyjson_val *json_next_member(yyjson_obj_iter *members, const char **key);

/* Fails with BAD_JSON, naming the line. A number too big for 64 bits keeps its digits, as a raw
 * value. Half a surrogate pair, which JavaScript does send, becomes U+FFFD. */
yyjson_doc *json_parse(const char *text, size_t length, GError **error);

/* The same for a file as people save it: a BOM, comments and trailing commas are allowed, and a
 * file with nothing else in it is {}. */
yyjson_doc *json_parse_relaxed(const char *text, size_t length, GError **error);

/* A member, or NULL, false or the fallback if it is absent or has another type. */
const char *json_string(yyjson_val *object, const char *key);
bool json_flag(yyjson_val *object, const char *key);
gint64 json_integer(yyjson_val *object, const char *key, gint64 fallback);

/* Of two members with one name yyjson finds the first, but an agent host goes by the last. */
yyjson_val *json_last_member(yyjson_val *object, const char *key);

/* "a string", "an object" and so on, for messages. */
const char *json_type_name(yyjson_val *value);

/* The keys of an object, for yyjson_obj_iter_get_val(), in order; none for any other value. */
GPtrArray *json_sorted_keys(yyjson_val *object);

bool json_is_deeper(yyjson_val *value, int max_depth);

/* Builds a value in `doc` from a template with bare keys:
 *
 *     json_build(doc, "{type: 'text', text: %s, tags: [%d, true]}", text, 3)
 *
 *     %s  string        %S  string, size_t    %v  yyjson_val *, copied
 *     %d  int           %l  gint64            %m  yyjson_mut_val * of `doc`, not yet in use
 *     %b  bool          %f  double            %r  JSON text, written out as it is
 *
 * Strings are copied. A member or item whose pointer is NULL is left out. A key may be %s. */
yyjson_mut_val *json_build(yyjson_mut_doc *doc, const char *template, ...);

/* Adds the members of a template ("{a: %d}") to an object. */
void json_add(yyjson_mut_doc *doc, yyjson_mut_val *object, const char *template, ...);

/* json_build() as a document of its own, and as text. */
yyjson_doc *json_new(const char *template, ...);
char *json_format(const char *template, ...);

/* A document that holds a copy of `value`; NULL for NULL. */
yyjson_doc *json_copy(yyjson_val *value);

/* A copy of `value` in which each string or key is what `replace` makes of it, unless that is NULL.
 * Returns NULL if nothing was replaced. */
typedef GString *json_replace_fn(yyjson_val *string, const void *user);
yyjson_doc *json_replace_strings(yyjson_val *value, json_replace_fn *replace, const void *user);

/* Compact text, valid UTF-8 whatever the strings held. Free it with g_free(). */
char *json_write(yyjson_val *value);
char *json_write_built(yyjson_mut_val *value);
