#include "preview/line_counts.h"

#include "base/lines.h"
#include "platform/fd.h"

enum {
    SHARDS = 2, /* threads that count a long text, half each */
    SHARED_FROM_BYTES = 4 << 20,
    PLAIN_KINDS = 20000,
    KINDS_PER_ALARM = 512, /* beyond those, so that a flood of one word cannot hide another */
    SLOTS = 128 * 1024,
    SIEVE_BYTES = 64 * 1024,
};
G_STATIC_ASSERT((PLAIN_KINDS + LIKENESS_ALARMS * KINDS_PER_ALARM) * SHARDS <
                G_MAXUINT16 - CENSUS_SPARE_KINDS);

static struct kind *kind_in(const struct census *census, guint16 slot)
{
    return slot ? &g_array_index(census->kinds, struct kind, slot - 1) : NULL;
}

static guint16 *slot_for(const struct census *census, guint32 hash)
{
    size_t at = hash % SLOTS;
    while (census->slots[at] && kind_in(census, census->slots[at])->hash != hash)
        at = (at + 1) % SLOTS;
    return &census->slots[at];
}

struct kind *census_find(const struct census *census, guint32 hash)
{
    bool may_be_in = census->sieve[hash / 8 % SIEVE_BYTES] & 1 << hash % 8;
    return may_be_in ? kind_in(census, *slot_for(census, hash)) : NULL;
}

void census_add(struct census *census, const struct kind *added)
{
    guint16 *slot = slot_for(census, added->hash);
    struct kind *kind = kind_in(census, *slot);
    if (kind) {
        kind->count += added->count;
        kind->last = added->last;
    } else {
        *slot = g_array_append_vals(census->kinds, added, 1)->len;
        census->sieve[added->hash / 8 % SIEVE_BYTES] |= 1 << added->hash % 8;
    }
}

static void count_alarm(struct census *census, guint16 alarms)
{
    int alarm = g_bit_nth_lsf(alarms & census->wanted_alarms, -1);
    if (++census->alarm_counts[alarm] == KINDS_PER_ALARM)
        census->wanted_alarms &= ~(1 << alarm);
}

static void count_row(struct census *census, const char *text, size_t length, struct spot spot,
                      bool starts_line)
{
    struct likeness likeness = likeness_of(text, length);
    struct kind *kind = census_find(census, likeness.hash);
    if (kind) {
        kind->count += kind->last.number != spot.number;
        kind->last = spot;
        return;
    }
    if (!starts_line || census->kinds->len >= PLAIN_KINDS) {
        if (!(likeness.alarms & census->wanted_alarms))
            return;
        count_alarm(census, likeness.alarms);
    }
    census_add(census, &(struct kind){likeness.hash, clue_in(text, length), 1, spot, spot});
}

/* A share of the stretch. Its lines are numbered from 0. */
struct shard {
    const struct part *part;
    struct census census;
    GThread *thread;
    GError *error;
};

static void start_census(struct census *census, gint64 start, gint64 end)
{
    *census = (struct census){
        .start.offset = start,
        .end.offset = end,
        .kinds = g_array_new(FALSE, FALSE, sizeof(struct kind)),
        .slots = g_new0(guint16, SLOTS),
        .sieve = g_malloc0(SIEVE_BYTES),
        .wanted_alarms = G_MAXUINT16,
    };
}

static void *count_shard(void *data)
{
    struct shard *shard = data;
    struct census *census = &shard->census;
    g_autoptr(LineReader) reader =
        lines_open(shard->part->fd, census->start.offset, shard->part->options->cancel);
    lines_stop_at(reader, census->end.offset);
    for (struct line line; lines_next(reader, &line);) {
        census->lines = line.number;
        for (size_t at = 0, length; at < line.length; at += length) {
            struct spot spot = {line.offset + at, line.number - 1};
            length = row_length(line.text + at, line.length - at);
            count_row(census, line.text + at, length, spot, at == 0 && !line.is_rest);
        }
    }
    census->end.number = lines_number(reader) - 1;
    lines_check(reader, &shard->error);
    return NULL;
}

/* Adds the census of the text that comes next. */
static void merge(struct census *census, const struct census *next)
{
    for (guint i = 0; i < next->kinds->len; i++) {
        struct kind added = g_array_index(next->kinds, struct kind, i);
        added.first.number += census->end.number;
        added.last.number += census->end.number;
        census_add(census, &added);
    }
    census->lines += next->lines;
    census->end.number += next->end.number;
}

/* The start of a line near the middle, or the end if the stretch is not worth sharing out. */
static gint64 find_middle(const struct part *part)
{
    char bytes[4096];
    gint64 middle = part->start + (part->end - part->start) / 2;
    if (part->end - part->start < SHARED_FROM_BYTES)
        return part->end;
    ssize_t length = fd_read_at(part->fd, bytes, sizeof bytes, middle);
    const char *newline = memchr(bytes, '\n', MAX(length, 0));
    return newline ? middle + (newline + 1 - bytes) : part->end;
}

bool census_take(struct census *census, const struct part *part, GError **error)
{
    start_census(census, part->start, part->end);
    census->start.number = census->end.number = part_line_at(part, part->start, error);
    if (!census->start.number)
        return false;

    gint64 bounds[SHARDS + 1] = {part->start, find_middle(part), part->end};
    struct shard shards[SHARDS] = {{part}, {part}};
    int count = bounds[1] < part->end ? SHARDS : 1;
    for (int i = 0; i < count; i++) {
        start_census(&shards[i].census, bounds[i], bounds[i + 1]);
        shards[i].thread = i ? g_thread_try_new("census", count_shard, &shards[i], NULL) : NULL;
    }

    bool ok = true;
    for (struct shard *shard = shards; shard < shards + count; shard++) {
        if (shard->thread)
            g_thread_join(shard->thread);
        else
            count_shard(shard);
        merge(census, &shard->census);
        census_clear(&shard->census);
        if (shard->error)
            g_propagate_error(ok ? error : NULL, shard->error);
        ok = ok && !shard->error;
    }
    return ok;
}

void census_clear(struct census *census)
{
    g_clear_pointer(&census->kinds, g_array_unref);
    g_clear_pointer(&census->slots, g_free);
    g_clear_pointer(&census->sieve, g_free);
}
