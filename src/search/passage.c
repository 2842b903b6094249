#include "search/passage.h"

#include "base/text.h"

enum {
    LONG_LINE_BYTES = 2 * PASSAGE_USUAL_BYTES, /* a longer line is cut */
    OVERLAP_BYTES = 96,
    HEADING_LEVELS = 6,
    HEADING_MAX_BYTES = 200,
    PLACE_DEPTH = 24,
    PLACE_NAME_BYTES = 48,
};

/* Past the line's LF, or `limit` if that comes first. */
static size_t line_end(const char *text, size_t at, size_t limit)
{
    const char *newline = memchr(text + at, '\n', limit - at);
    return newline ? (size_t)(newline + 1 - text) : limit;
}

static size_t limit_at(const struct passages *passages, size_t bytes)
{
    return MIN(passages->at + bytes, passages->length);
}

static size_t skip_blanks(const char *text, size_t at, size_t end)
{
    while (at < end && g_ascii_isspace(text[at]))
        at++;
    return at;
}

static size_t count_run(const char *text, size_t at, size_t end, char wanted)
{
    size_t start = at;
    while (at < end && text[at] == wanted)
        at++;
    return at - start;
}

/* A place at or just before `at` that divides no character and, if it can be helped, no word. */
static size_t word_boundary(const char *text, size_t at)
{
    for (size_t back = 1; back < OVERLAP_BYTES; back++) {
        guchar byte = text[at - back];
        if (byte < 0x80 && byte != '_' && !g_ascii_isalnum(byte))
            return at - back + 1;
    }
    return text_cut(text, at + 1, at);
}

static void end_at(struct passages *passages, size_t end)
{
    passages->passage.length = end - passages->at;
    passages->at = end;
}

static void cut_lines(struct passages *passages)
{
    const char *text = passages->text;
    size_t usual = limit_at(passages, PASSAGE_USUAL_BYTES);
    size_t most = limit_at(passages, LONG_LINE_BYTES);
    const char *newline = memrchr(text + passages->at, '\n', usual - passages->at);
    size_t end = newline && usual < passages->length ? (size_t)(newline + 1 - text)
                                                     : line_end(text, usual, most);
    if (end == passages->length || text[end - 1] == '\n') {
        end_at(passages, end);
    } else {
        end_at(passages, word_boundary(text, end));
        passages->at = word_boundary(text, passages->at - OVERLAP_BYTES);
    }
}

/* Takes note of a line that opens or closes a code block. */
static void follow_fence(struct passages *passages, size_t at, size_t end)
{
    const char *text = passages->text;
    at = skip_blanks(text, at, end);
    if (at == end || (text[at] != '`' && text[at] != '~'))
        return;
    size_t run = count_run(text, at, end, text[at]);
    if (passages->fence == text[at] && run >= passages->fence_length &&
        skip_blanks(text, at + run, end) == end) {
        passages->fence = 0;
    } else if (!passages->fence && run >= 3 && !memchr(text + at + run, '`', end - at - run)) {
        passages->fence = text[at];
        passages->fence_length = run;
    }
}

/* 1 to 6 if a heading starts at `at`, else 0. */
static int heading_level(const struct passages *passages, size_t at, size_t end)
{
    const char *text = passages->text;
    if (passages->fence || (at > 0 && text[at - 1] != '\n') || g_ascii_isspace(text[at]))
        return 0;
    size_t marks = count_run(text, at, end, '#');
    if (marks > 0)
        return marks <= HEADING_LEVELS && at + marks < end && g_ascii_isspace(text[at + marks])
                   ? marks
                   : 0;

    bool stands_alone = at < 2 || text[at - 2] == '\n';
    if (!stands_alone || end == passages->length || (text[end] != '=' && text[end] != '-'))
        return 0;
    size_t rule = count_run(text, end, passages->length, text[end]);
    bool is_underline = rule >= 3 && (end + rule == passages->length || text[end + rule] == '\n');
    return !is_underline ? 0 : text[end] == '=' ? 1 : 2;
}

static void cut_markdown(struct passages *passages)
{
    const char *text = passages->text;
    size_t start = passages->at, at = start, limit = limit_at(passages, PASSAGE_MAX_BYTES);
    bool has_body = false, follows_blank = false;
    for (size_t end; at < limit; at = end) {
        end = line_end(text, at, limit);
        size_t most = passages->fence ? PASSAGE_MAX_BYTES - 1 : LONG_LINE_BYTES;
        if (end - start > most && (at > start || end - at > LONG_LINE_BYTES))
            break;
        bool is_heading = heading_level(passages, at, end) > 0;
        bool is_enough = follows_blank && !passages->fence && at - start >= PASSAGE_USUAL_BYTES;
        if (has_body && (is_heading || is_enough))
            break;

        if (is_heading) {
            passages->passage.heading_start = at;
            passages->passage.heading_length = text_cut(text + at, end - at, HEADING_MAX_BYTES);
        }
        follow_fence(passages, at, end);
        follows_blank = skip_blanks(text, at, end) == end;
        has_body |= !is_heading && !follows_blank;
    }
    if (at > start)
        end_at(passages, at);
    else
        cut_lines(passages);
}

/* Steps over a byte of JSON, or two if they are an escape. Returns it if it is outside strings. */
static char step_json(const char *text, size_t *at, bool *in_string)
{
    char byte = text[(*at)++];
    if (byte == '"')
        *in_string = !*in_string;
    else if (byte == '\\' && *in_string)
        (*at)++;
    return *in_string ? 0 : byte;
}

/* Ends after the shallowest comma that leaves a passage of a fair size. */
static void cut_json(struct passages *passages)
{
    const char *text = passages->text;
    size_t start = passages->at, limit = limit_at(passages, PASSAGE_USUAL_BYTES * 3 / 2), end = 0;
    int depth = 0, end_depth = G_MAXINT;
    bool in_string = passages->in_string;
    for (size_t at = start; at < limit;) {
        char byte = step_json(text, &at, &in_string);
        depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        if (byte == ',' && at - start >= PASSAGE_USUAL_BYTES / 4 && depth < end_depth) {
            end = at + (at < limit && text[at] == '\n');
            end_depth = depth;
        }
    }
    if (end > 0 || limit == passages->length)
        end_at(passages, limit == passages->length ? limit : end);
    else
        cut_lines(passages);
    for (size_t at = start; at < passages->at;)
        step_json(text, &at, &passages->in_string);
}

const struct passage *passages_next(struct passages *passages)
{
    static void (*const cutters[])(struct passages *) = {
        [PASSAGE_LINES] = cut_lines, [PASSAGE_MARKDOWN] = cut_markdown, [PASSAGE_JSON] = cut_json};
    if (passages->at >= passages->length)
        return NULL;
    passages->passage.start = passages->at;
    cutters[passages->format](passages);
    return &passages->passage;
}

enum passage_format passage_format_of(const char *text, size_t length, bool is_prose)
{
    size_t start = skip_blanks(text, 0, length);
    while (length > start && g_ascii_isspace(text[length - 1]))
        length--;
    char first = start < length ? text[start] : 0;
    bool is_bracketed = (first == '{' || first == '[') && text[length - 1] == first + 2;

    /* JSON Lines, and logs whose lines begin "[INFO]", open again at the start of a line. */
    if (is_bracketed && !memmem(text + start, length - start, (char[]){'\n', first}, 2))
        return PASSAGE_JSON;
    return is_prose ? PASSAGE_MARKDOWN : PASSAGE_LINES;
}

static char *name_at(const char *text, size_t length)
{
    g_autofree char *name = g_strndup(text, MIN(length, HEADING_MAX_BYTES));
    return text_excerpt(g_strstrip(name), PLACE_NAME_BYTES);
}

static void append_headings(GString *place, const char *text, size_t length, size_t offset)
{
    struct passages passages = {.text = text, .length = length};
    struct passage trail[HEADING_LEVELS] = {{0}};
    for (size_t at = 0, end; at <= offset && at < length; at = end) {
        end = line_end(text, at, length);
        int level = heading_level(&passages, at, end);
        for (int deeper = level; level > 0 && deeper <= HEADING_LEVELS; deeper++)
            trail[deeper - 1].length = 0;
        size_t marks = count_run(text, at, end, '#');
        if (level > 0)
            trail[level - 1] = (struct passage){at + marks, end - at - marks};
        follow_fence(&passages, at, end);
    }
    for (int i = 0; i < HEADING_LEVELS; i++) {
        g_autofree char *name = name_at(text + trail[i].start, trail[i].length);
        if (*name)
            g_string_append_printf(place, "%s%s", place->len ? " > " : "", name);
    }
}

/* An array or object that is open. */
struct level {
    bool is_array;
    size_t index;
    size_t key_start, key_end; /* inside its quotes; both 0 between members */
};

static void append_level(GString *place, const char *text, const struct level *level)
{
    g_autofree char *key = name_at(text + level->key_start, level->key_end - level->key_start);
    bool is_plain = *key && !key[strspn(key, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_$")];
    if (level->is_array)
        g_string_append_printf(place, "[%zu]", level->index);
    else if (level->key_end)
        g_string_append_printf(place, is_plain ? ".%s" : "[\"%s\"]", key);
}

static void append_json_path(GString *place, const char *text, size_t length, size_t offset)
{
    struct level levels[PLACE_DEPTH + 2] = {{0}}; /* the first and last soak up what lies beyond */
    size_t depth = 0, string_start = 0;
    bool in_string = false;
    for (size_t at = 0; at < length && (at <= offset || in_string);) {
        struct level *level = &levels[MIN(depth, PLACE_DEPTH + 1)];
        bool was_in_string = in_string;
        char byte = step_json(text, &at, &in_string);
        if (in_string && !was_in_string)
            string_start = at;
        else if (byte == '"' && !level->key_end)
            *level = (struct level){level->is_array, level->index, string_start, at - 1};
        else if (byte == ',')
            *level = (struct level){level->is_array, level->index + 1};
        else if ((byte == '{' || byte == '[') && ++depth <= PLACE_DEPTH)
            levels[depth] = (struct level){.is_array = byte == '['};
        else if (byte == '}' || byte == ']')
            depth -= depth > 0;
    }
    g_string_append_c(place, '$');
    for (size_t i = 1; i <= MIN(depth, PLACE_DEPTH); i++)
        append_level(place, text, &levels[i]);
}

char *passage_place(const char *text, size_t length, enum passage_format format, size_t offset)
{
    GString *place = g_string_new(NULL);
    if (format == PASSAGE_MARKDOWN)
        append_headings(place, text, length, offset);
    else if (format == PASSAGE_JSON)
        append_json_path(place, text, length, offset);
    return g_string_free(place, place->len == 0);
}
