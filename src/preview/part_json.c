/* JSON and JSON Lines: the shape and a sample.
 *
 * yyjson needs the whole text in memory, so this reads the text as it goes by. It looks closely at
 * the first few megabytes. After that, what it has often seen is only skimmed to be counted. */
#include "base/lines.h"
#include "base/text.h"
#include "preview/json_outline.h"
#include "preview/part.h"

enum {
    CLOSE_READING_BYTES = 4 << 20,
    OFTEN = 100,
    DEEPEST = 32,
    LONGEST_TOKEN = 100,
    SAMPLE_ITEMS = 2,
    SAMPLE_KEYS = 40,
    SAMPLE_BYTES = 1500,
    END = -1,
};

struct json_scan {
    struct line_reader *reader;
    const char *at, *end;
    gint64 end_offset, skim_from;
    bool has_skimmed;
    char token[LONGEST_TOKEN + sizeof "…"];
    GString *sample;
    gint64 values; /* at the top */
};

static gint64 offset_of(const struct json_scan *scan)
{
    return scan->end_offset - (scan->end - scan->at);
}

static int peek(struct json_scan *scan)
{
    for (struct line block; scan->at == scan->end;) {
        if (!lines_next_block(scan->reader, &block))
            return END;
        scan->at = block.text + (scan->end_offset - block.offset);
        scan->end = block.text + block.length;
        scan->end_offset = block.offset + block.length;
    }
    return (guchar)*scan->at;
}

static int peek_past_space(struct json_scan *scan)
{
    int next;
    while ((next = peek(scan)) == ' ' || next == '\n' || next == '\t' || next == '\r')
        scan->at++;
    return next;
}

static bool take(struct json_scan *scan, char wanted)
{
    bool is_there = peek_past_space(scan) == wanted;
    scan->at += is_there;
    return is_there;
}

/* Reads a string after its opening quote, and keeps its start as the token. */
static bool read_string(struct json_scan *scan)
{
    size_t length = 0;
    bool is_escaped = false;
    for (int next; (next = peek(scan)) != '"' || is_escaped; scan->at++) {
        if (next < ' ')
            return false;
        is_escaped = next == '\\' && !is_escaped;
        if (length <= LONGEST_TOKEN)
            scan->token[length++] = next;
    }
    scan->at++;
    size_t kept = text_cut(scan->token, length, LONGEST_TOKEN);
    g_strlcpy(scan->token + kept, kept < length ? "…" : "", sizeof "…");
    return true;
}

static bool read_bare(struct json_scan *scan, enum outline_type *type)
{
    size_t length = 0;
    for (int next; g_ascii_isalnum(next = peek(scan)) || (next > 0 && strchr("+-.", next));
         scan->at++)
        if (length < LONGEST_TOKEN)
            scan->token[length++] = next;
    const char *token = scan->token;
    scan->token[length] = '\0';

    *type = g_str_equal(token, "null")                                  ? OUTLINE_NULL
            : g_str_equal(token, "true") || g_str_equal(token, "false") ? OUTLINE_BOOLEAN
                                                                        : OUTLINE_NUMBER;
    const char *digits = token + (*token == '-');
    /* Python writes the last two. */
    return *type != OUTLINE_NUMBER || g_ascii_isdigit(*digits) || g_str_equal(digits, "NaN") ||
           g_str_equal(digits, "Infinity");
}

struct skim {
    gint64 depth, commas;
    bool in_string;
};

/* Sixteen bytes, and the same as two words whose lowest byte comes first. */
typedef union {
    guchar __attribute__((vector_size(16))) bytes;
    guint64 words[2];
} byte_vector;

static const guint64 each_byte = 0x0101010101010101;

/* Skims sixteen bytes at once, unless they hold a backslash or the end of the container.
 * Multiplying by each_byte turns a word of counts into a word of their running totals. */
static bool skim_vector(struct skim *skim, const char *at)
{
    byte_vector text;
    memcpy(&text, at, sizeof text);
    byte_vector quotes = {text.bytes == '"'}, commas = {text.bytes == ','};
    byte_vector opens = {(text.bytes | 0x20) == '{'}, closes = {(text.bytes | 0x20) == '}'};
    byte_vector escapes = {text.bytes == '\\'};
    if (G_BYTE_ORDER != G_LITTLE_ENDIAN || escapes.words[0] || escapes.words[1] || skim->depth > 64)
        return false;

    struct skim next = *skim;
    for (int i = 0; i < 2; i++) {
        guint64 bare = ~(((quotes.words[i] & each_byte) + next.in_string) * each_byte) & each_byte;
        /* Each byte is 0x7e plus the depth there, so its top bit says "deeper than 1". */
        guint64 depths =
            (0x7e + next.depth + (opens.words[i] & bare) - (closes.words[i] & bare)) * each_byte;
        if (~(depths + each_byte) & each_byte << 7)
            return false;
        next.commas += (commas.words[i] & bare & ~depths >> 7) * each_byte >> 56;
        next.depth = (gint64)(depths >> 56) - 0x7e;
        next.in_string = !(bare >> 56);
    }
    *skim = next;
    return true;
}

/* Passes the rest of a container, minding only strings and brackets, and counts its commas. */
static bool skim_container(struct json_scan *scan, gint64 *commas)
{
    struct skim skim = {.depth = 1};
    scan->has_skimmed = true;
    for (int byte = 0; skim.depth > 0 && byte != END;) {
        const char *at = scan->at;
        while (scan->end - at >= (ptrdiff_t)sizeof(byte_vector) && skim_vector(&skim, at))
            at += sizeof(byte_vector);
        scan->at = at;

        for (size_t i = 0; i < sizeof(byte_vector) && skim.depth > 0 && (byte = peek(scan)) != END;
             i++) {
            scan->at++;
            if (byte == '\\' && peek(scan) != END)
                scan->at++;
            skim.in_string ^= byte == '"';
            skim.commas += !skim.in_string && skim.depth == 1 && byte == ',';
            skim.depth += skim.in_string ? 0 : ((byte | 0x20) == '{') - ((byte | 0x20) == '}');
        }
    }
    *commas += skim.commas;
    return skim.depth == 0;
}

static void add_sample(struct json_scan *scan, bool is_sampled, const char *format)
{
    if (is_sampled && scan->sample->len <= SAMPLE_BYTES)
        g_string_append_printf(scan->sample, format, scan->token);
}

static bool read_value(struct json_scan *scan, struct json_outline *outline, int depth,
                       bool is_sampled);

/* The outline for the next item or member of a container, whose key this reads. */
static bool read_lead(struct json_scan *scan, struct json_outline *outline, bool is_object,
                      bool is_sampled, struct json_outline **inner)
{
    if (is_object && !(take(scan, '"') && read_string(scan) && take(scan, ':')))
        return false;
    add_sample(scan, is_sampled && is_object, "\"%s\":");
    *inner = is_object ? json_outline_member(outline, scan->token) : json_outline_items(outline);
    return true;
}

static bool read_contents(struct json_scan *scan, struct json_outline *outline, bool is_object,
                          int depth, bool is_sampled, gint64 *length)
{
    char closing = is_object ? '}' : ']';
    if (take(scan, closing))
        return true;
    do {
        gint64 sampled = is_object ? SAMPLE_KEYS : SAMPLE_ITEMS;
        add_sample(scan, is_sampled && *length > 0, *length < sampled ? "," : ",…");
        is_sampled &= ++*length <= sampled;

        bool is_familiar = *length > OFTEN && offset_of(scan) > scan->skim_from;
        if (!outline || depth == DEEPEST || (is_familiar && !is_object)) {
            add_sample(scan, is_sampled, "…");
            return skim_container(scan, length);
        }
        struct json_outline *inner;
        if (!read_lead(scan, outline, is_object, is_sampled, &inner) ||
            !read_value(scan, inner, depth + 1, is_sampled))
            return false;
    } while (take(scan, ','));
    return take(scan, closing);
}

/* `outline` is NULL for a value that there is no room to record. */
static bool read_value(struct json_scan *scan, struct json_outline *outline, int depth,
                       bool is_sampled)
{
    enum outline_type type = OUTLINE_STRING;
    gint64 length = 0;
    bool ok, is_object = take(scan, '{');
    if (is_object || take(scan, '[')) {
        type = is_object ? OUTLINE_OBJECT : OUTLINE_ARRAY;
        add_sample(scan, is_sampled, is_object ? "{" : "[");
        ok = read_contents(scan, outline, is_object, depth, is_sampled, &length);
        add_sample(scan, is_sampled, is_object ? "}" : "]");
    } else {
        ok = take(scan, '"') ? read_string(scan) : read_bare(scan, &type);
        add_sample(scan, is_sampled, type == OUTLINE_STRING ? "\"%s\"" : "%s");
    }
    if (ok && outline)
        json_outline_add(outline, type, scan->token, length);
    return ok;
}

/* One value, or several. A long series is left unfinished, with more to peek at. */
static bool read_values(struct json_scan *scan, struct json_outline *outline)
{
    if (peek(scan) == 0xef && scan->end - scan->at > 3 && memcmp(scan->at, "\uFEFF", 3) == 0)
        scan->at += 3;
    for (int next; (next = peek_past_space(scan)) != END; scan->values++) {
        if (scan->values > OFTEN && offset_of(scan) > scan->skim_from)
            break;
        if ((next != '{' && next != '[') || !read_value(scan, outline, 0, scan->values == 0))
            return false;
    }
    return scan->values > 0;
}

static void write_headline(struct part *part, struct json_scan *scan)
{
    bool is_unfinished = peek(scan) != END;
    text_append_line(part->out, "[JSON%s, %s", scan->values > 1 ? " Lines" : "",
                     text_size(part->end - part->start).text);
    if (scan->values > 1)
        g_string_append_printf(part->out,
                               is_unfinished ? "; shape of the first %" G_GINT64_FORMAT " records"
                                             : ", %" G_GINT64_FORMAT " records",
                               scan->values);
    else if (scan->has_skimmed)
        g_string_append(part->out, "; some items were only counted");
    g_string_append_c(part->out, ']');
}

bool part_json(struct part *part, GError **error)
{
    g_autoptr(LineReader) reader = lines_new(part->fd, part->start, part->options->cancel);
    lines_stop_at(reader, part->end);
    g_autoptr(GString) sample = g_string_new(NULL);
    g_autoptr(JsonOutline) outline = json_outline_new();
    struct json_scan scan = {
        .reader = reader,
        .end_offset = part->start,
        .skim_from = part->start + CLOSE_READING_BYTES,
        .sample = sample,
    };
    bool is_json = read_values(&scan, outline);
    if (!lines_check(reader, error) || !is_json)
        return false;

    write_headline(part, &scan);
    g_autofree char *shape = json_outline_describe(outline, part_room(part) * 3 / 5);
    text_append_line(part->out, "shape: %s", shape);
    if (json_outline_first_key(outline))
        part_suggest(part, json_outline_first_key(outline), 0);

    size_t room = part_room(part) - MIN(part_room(part), strlen("\nsample: "));
    g_autofree char *start = text_excerpt(sample->str, MIN(room, SAMPLE_BYTES));
    text_append_line(part->out, "sample: %s", start);
    /* Records are lines, and an odd one among them is still worth showing. */
    if (scan.values == 1)
        part->start = part->end;
    return true;
}
