#include "config/spellings.h"

enum {
    GRAM_BYTES = sizeof(guint32),
    MAX_STRIDE = 8, /* the bits of a slot in the sieve */
};

static guint32 gram_at(const char *bytes)
{
    guint32 gram;
    memcpy(&gram, bytes, sizeof gram);
    return gram;
}

#define sieve_slot(bytes) (gram_at(bytes) * 0x9e3779b1U >> 16)

void spellings_init(struct spellings *spellings)
{
    spellings->all = g_ptr_array_new_with_free_func(g_free);
    spellings->by_start = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
    spellings->shortest = G_MAXSIZE;
}

void spellings_clear(struct spellings *spellings)
{
    g_hash_table_unref(spellings->by_start);
    g_ptr_array_unref(spellings->all);
}

static GSList *starting_like(const struct spellings *spellings, const char *bytes)
{
    return g_hash_table_lookup(spellings->by_start, GUINT_TO_POINTER(gram_at(bytes)));
}

static void set_list(struct spellings *spellings, const char *bytes, GSList *list)
{
    g_hash_table_steal(spellings->by_start, GUINT_TO_POINTER(gram_at(bytes)));
    g_hash_table_insert(spellings->by_start, GUINT_TO_POINTER(gram_at(bytes)), list);
}

static int longest_first(const void *a, const void *b)
{
    return (int)((const struct secret_spelling *)b)->length -
           (int)((const struct secret_spelling *)a)->length;
}

struct secret_spelling *spellings_add(struct spellings *spellings, struct secret_spelling spelling)
{
    g_assert(spelling.length >= SPELLING_MIN_BYTES);
    GSList *alike = starting_like(spellings, spelling.text);
    for (GSList *link = alike; link; link = link->next) {
        struct secret_spelling *known = link->data;
        if (known->length == spelling.length &&
            memcmp(known->text, spelling.text, known->length) == 0)
            return known;
    }

    struct secret_spelling *copy = g_malloc0(sizeof *copy + spelling.length + 1);
    *copy = spelling;
    copy->text = memcpy(copy + 1, spelling.text, spelling.length);
    g_ptr_array_add(spellings->all, copy);
    set_list(spellings, copy->text, g_slist_insert_sorted(alike, copy, longest_first));
    spellings->shortest = MIN(spellings->shortest, copy->length);
    spellings->longest = MAX(spellings->longest, copy->length);
    for (size_t i = 0; i < MAX_STRIDE && i + GRAM_BYTES <= copy->length; i++)
        spellings->sieve[sieve_slot(copy->text + i)] |= 1 << i;
    return copy;
}

void spellings_remove(struct spellings *spellings, guint index)
{
    const struct secret_spelling *gone = spellings->all->pdata[index];
    set_list(spellings, gone->text, g_slist_remove(starting_like(spellings, gone->text), gone));
    g_ptr_array_remove_index(spellings->all, index);
}

static const struct secret_spelling *
spelling_at(const struct spellings *spellings, const char *bytes, size_t length, bool spares_words)
{
    if (!(spellings->sieve[sieve_slot(bytes)] & 1))
        return NULL;
    for (GSList *link = starting_like(spellings, bytes); link; link = link->next) {
        const struct secret_spelling *spelling = link->data;
        if (spelling->length <= length && !(spelling->is_word && spares_words) &&
            memcmp(spelling->text, bytes, spelling->length) == 0)
            return spelling;
    }
    return NULL;
}

/* Moves on four looks at a time while all of them miss, as nearly all do. */
static size_t skip_misses(const guint8 *sieve, const char *bytes, size_t length, size_t look,
                          size_t stride)
{
    guint offsets = (1U << stride) - 1;
    for (; look + 4 * stride + GRAM_BYTES <= length; look += 4 * stride) {
        const char *at = bytes + look;
        if ((sieve[sieve_slot(at)] | sieve[sieve_slot(at + stride)] |
             sieve[sieve_slot(at + 2 * stride)] | sieve[sieve_slot(at + 3 * stride)]) &
            offsets)
            break;
    }
    return look;
}

/* Looks at four bytes in each stride, which is short enough that no spelling fits between looks. */
const struct secret_spelling *spellings_find(const struct spellings *spellings, const char *bytes,
                                             size_t length, bool spares_words, size_t *offset)
{
    if (length < spellings->shortest)
        return NULL;
    size_t stride = MIN(spellings->shortest - GRAM_BYTES + 1, MAX_STRIDE);
    for (size_t look = *offset + stride - 1; look + GRAM_BYTES <= length; look += stride) {
        look = skip_misses(spellings->sieve, bytes, length, look, stride);
        guint offsets = spellings->sieve[sieve_slot(bytes + look)] & ((1U << stride) - 1);
        while (offsets) {
            size_t back = g_bit_storage(offsets) - 1, start = look - back;
            offsets ^= 1U << back;
            const struct secret_spelling *found =
                spelling_at(spellings, bytes + start, length - start, spares_words);
            if (found) {
                *offset = start;
                return found;
            }
        }
    }
    return NULL;
}
