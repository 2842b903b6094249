/* Files that carry their own checksum (checksum.h), so that damage to them is noticed. */
#pragma once

#include "base/json.h"

/* A JSON object is sealed by a member "checksum", which covers the other members but not their
 * spacing. An object that has none, as 0.1 wrote them, passes for intact. */
yyjson_doc *seal_object(yyjson_val *object);
bool seal_is_intact(yyjson_val *object);

/* A kind of file that is one sealed object, with a member "version". */
struct seal_format {
    int version;
    size_t max_bytes;
    const char *remedy; /* for a damaged one */
};

/* Sets *doc, to NULL if there is no such file. Fails with STORE_ERROR if it is newer or cannot be
 * read, and with STORE_DAMAGED, in which case *doc is still set if the file is JSON. Blocks. */
bool seal_load(const struct seal_format *format, const char *path, yyjson_doc **doc,
               GError **error);

/* Adds the version and the checksum, and writes as files_write_private() does. */
bool seal_save(const struct seal_format *format, const char *path, yyjson_mut_doc *doc,
               yyjson_mut_val *object, GError **error);

/* Any other bytes are sealed by a checksum at their end. */
enum {
    SEAL_BYTES = 8
};
void seal_append(GString *bytes);
bool seal_remove(GString *bytes);            /* false if they are damaged */
bool seal_check_file(int fd, gint64 length); /* `length` leaves out the seal. Blocks. */
