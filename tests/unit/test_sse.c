#include "check.h"

#include "http/sse.h"

enum {
    LIMIT = 1000
};

static void note_event(const char *type, GString *data, void *seen)
{
    g_string_append_printf(seen, "<%s|%s>", type, data->str);
}

/* The events of a stream, then where it would resume. With `random` it is fed in uneven pieces. */
static char *read_stream(const char *stream, size_t length, GRand *random)
{
    GString *seen = g_string_new(NULL);
    struct sse_reader reader;
    sse_init(&reader, LIMIT);
    for (size_t at = 0, piece; at < length; at += piece) {
        piece = random ? (size_t)g_rand_int_range(random, 0, 6) : length;
        piece = MIN(piece, length - at);
        g_autofree char *exact = g_memdup2(stream + at, piece);
        assert_true(sse_feed(&reader, exact ?: "", piece, note_event, seen));
    }
    if (reader.last_id)
        g_string_append_printf(seen, " id %s", reader.last_id);
    if (reader.retry_ms >= 0)
        g_string_append_printf(seen, " retry %d", (int)reader.retry_ms);
    sse_clear(&reader);
    return g_string_free(seen, FALSE);
}

static void reads_events(void **state)
{
    static const char *const cases[][2] = {
        {"data: a\n\n", "<message|a>"},
        {"data:a\r\n\r\ndata: b\r\rdata:  c\n\r", "<message|a><message|b><message| c>"},
        {"data: a\ndata\ndata: b: c\n\n", "<message|a\n\nb: c>"},
        {"event: endpoint\ndata: /x\n\ndata: y\n\n", "<endpoint|/x><message|y>"},
        {"event: lost\n\nevent:\ndata: y\n\n", "<message|y>"},
        {": data: no\n\nData: no\nother: no\n\n", ""},
        {"\uFEFFdata: a\n\n\uFEFFdata: b\n\n", "<message|a>"},
        {"id: 7\nretry: 500\ndata:\n\n", " id 7 retry 500"},
        {"id: 7\n\nid\n\nretry: soon\nretry: -1\n\n", ""},
        {"id: 1\ndata: a\n\nid: 2\ndata: cut short\n", "<message|a> id 1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *seen = read_stream(cases[i][0], strlen(cases[i][0]), NULL);
        assert_string_equal(seen, cases[i][1]);
    }
}

static void gives_back_what_was_written_however_it_is_cut(void **state)
{
    static const char *const endings[] = {"\n", "\r\n", "\r"};
    static const char *const lines[] = {"x", " x", ": é", "data: y", "{\"a\":1}"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        const char *ending = endings[g_rand_int(random) % G_N_ELEMENTS(endings)];
        g_autoptr(GString) stream = g_string_new(NULL), wanted = g_string_new(NULL);
        for (int events = g_rand_int_range(random, 0, 5); events > 0; events--) {
            g_string_append(wanted, "<message|");
            for (int left = g_rand_int_range(random, 1, 4); left > 0; left--) {
                const char *line = lines[g_rand_int(random) % G_N_ELEMENTS(lines)];
                g_string_append_printf(stream, ": beat%sdata: %s%s", ending, line, ending);
                g_string_append_printf(wanted, "%s%c", line, left > 1 ? '\n' : '>');
            }
            g_string_append(stream, ending);
        }
        g_autofree char *seen = read_stream(stream->str, stream->len, random);
        assert_string_equal(seen, wanted->str);
    }
}

static void reads_noise_the_same_whole_or_in_pieces(void **state)
{
    static const char *const parts[] = {"data", "id", "event", "retry", ":",      " ", "\n",
                                        "\n",   "\r", "1",     "\xff",  "\uFEFF", ""};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) stream = g_string_new(NULL);
        for (int i = 0; i < 60; i++) {
            const char *part = parts[g_rand_int(random) % G_N_ELEMENTS(parts)];
            g_string_append_len(stream, part, MAX(strlen(part), 1));
        }
        g_autofree char *whole = read_stream(stream->str, stream->len, NULL);
        g_autofree char *pieces = read_stream(stream->str, stream->len, random);
        assert_string_equal(whole, pieces);
    }
}

static void limits_an_event_but_not_a_stream(void **state)
{
    g_autoptr(GString) seen = g_string_new(NULL);
    struct sse_reader reader;
    sse_init(&reader, LIMIT);
    for (int i = 0; i < LIMIT; i++)
        assert_true(sse_feed(&reader, "data: 123\n\n", 11, note_event, seen));
    int lines = 0;
    while (lines < LIMIT && sse_feed(&reader, "data: 123\n", 10, note_event, seen))
        lines++;
    assert_in_range(lines, LIMIT / 5, LIMIT / 4);
    sse_clear(&reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_events),
        cmocka_unit_test(gives_back_what_was_written_however_it_is_cut),
        cmocka_unit_test(reads_noise_the_same_whole_or_in_pieces),
        cmocka_unit_test(limits_an_event_but_not_a_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
