/* Checksums that show damage to what Sluice keeps. They are XXH3: quick, and no defence against
 * forgery. None is 0, which stands for the lack of one in what 0.1 stored. */
#pragma once

#include "base/error.h"

/* Starts from `seed`, so that one checksum can cover several things. */
guint64 checksum_of(guint64 seed, const void *bytes, size_t length);

/* That of a file's first `length` bytes, with a seed of 0; 0 if they cannot all be read. Blocks. */
guint64 checksum_of_file(int fd, gint64 length);

/* The same for bytes that come in pieces. */
typedef struct checksum Checksum;
struct checksum *checksum_new(void);
void checksum_add(struct checksum *checksum, const void *bytes, size_t length);
guint64 checksum_value(const struct checksum *checksum);
void checksum_free(struct checksum *checksum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checksum, checksum_free)
