#include "store/preview/census.h"

#include "store/lines.h"

enum {
    PLAIN_KINDS = 24 * 1024,
    KINDS_PER_ALARM = 512, /* beyond those, so that a flood of one word cannot hide another */
    SLOTS = 128 * 1024,
};
G_STATIC_ASSERT(PLAIN_KINDS + LIKENESS_ALARMS * KINDS_PER_ALARM < G_MAXUINT16);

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
    return kind_in(census, *slot_for(census, hash));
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
    guint16 *slot = slot_for(census, likeness.hash);
    struct kind *kind = kind_in(census, *slot);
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
    struct kind added = {likeness.hash, clue_in(text, length), 1, spot, spot};
    *slot = g_array_append_val(census->kinds, added)->len;
}

bool census_take(struct census *census, const struct part *part, GError **error)
{
    census->kinds = g_array_new(FALSE, FALSE, sizeof(struct kind));
    census->slots = g_new0(guint16, SLOTS);
    census->wanted_alarms = G_MAXUINT16;
    census->start = (struct spot){part->start, part_line_at(part, part->start, error)};
    if (!census->start.number)
        return false;

    g_autoptr(LineReader) reader = lines_open(part->fd, part->start, part->options->cancel);
    lines_stop_at(reader, part->end);
    for (struct line line; lines_next(reader, &line);) {
        census->lines = line.number;
        for (size_t at = 0, length; at < line.length; at += length) {
            struct spot spot = {line.offset + at, census->start.number + line.number - 1};
            length = row_length(line.text + at, line.length - at);
            count_row(census, line.text + at, length, spot, at == 0 && !line.is_rest);
        }
    }
    census->end = (struct spot){part->end, census->start.number + lines_number(reader) - 1};
    return lines_check(reader, error);
}

void census_clear(struct census *census)
{
    g_clear_pointer(&census->kinds, g_array_unref);
    g_clear_pointer(&census->slots, g_free);
}
