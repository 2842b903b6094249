#include "base/checksum.h"

#include "platform/fd.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    PIECE_BYTES = 64 << 10 /* stays in the processor's cache */
};

struct checksum {
    XXH3_state_t state;
};

guint64 checksum_of(guint64 seed, const void *bytes, size_t length)
{
    return XXH3_64bits_withSeed(bytes, length, seed) ?: 1;
}

struct checksum *checksum_new(void)
{
    struct checksum *checksum = g_aligned_alloc0(1, sizeof *checksum, _Alignof(struct checksum));
    XXH3_64bits_reset(&checksum->state);
    return checksum;
}

void checksum_add(struct checksum *checksum, const void *bytes, size_t length)
{
    XXH3_64bits_update(&checksum->state, bytes, length);
}

guint64 checksum_value(const struct checksum *checksum)
{
    return XXH3_64bits_digest(&checksum->state) ?: 1;
}

void checksum_free(struct checksum *checksum)
{
    g_aligned_free(checksum);
}

guint64 checksum_of_file(int fd, gint64 length)
{
    g_autoptr(Checksum) checksum = checksum_new();
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    for (gint64 offset = 0; offset < length; offset += PIECE_BYTES) {
        ssize_t wanted = MIN(length - offset, PIECE_BYTES);
        if (fd_read_at(fd, piece, wanted, offset) != wanted)
            return 0;
        checksum_add(checksum, piece, wanted);
    }
    return checksum_value(checksum);
}
