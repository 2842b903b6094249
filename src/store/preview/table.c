/* CSV and its kin: the number of rows and columns, the header and the first rows. */
#include "base/fd.h"
#include "base/text.h"
#include "store/lines.h"
#include "store/preview/likeness.h"
#include "store/preview/part.h"

enum {
    SNIFFED_BYTES = 64 * 1024,
    SNIFFED_ROWS = 50,
    FEWEST_ROWS = 3,
    LONGEST_NAME = 80,
    FIRST_ROWS = 5,
};

static const struct dialect {
    char separator;
    const char *name;
} dialects[] = {{'\t', "TSV"}, {',', "CSV"}, {';', "CSV with semicolons"}, {'|', "CSV with bars"}};

struct record {
    int fields;
    bool could_be_header; /* its fields are short, and none begins as a number does */
};

/* Reads a record and moves *text past it. False if it does not end before `end`. */
static bool read_record(const char **text, const char *end, char separator, struct record *record)
{
    *record = (struct record){.could_be_header = true};
    bool is_quoted = false;
    for (const char *at = *text, *field = at; at < end; at++) {
        is_quoted ^= *at == '"';
        if (is_quoted || (*at != separator && *at != '\n'))
            continue;
        bool is_number = g_ascii_isdigit(field[*field == '"']);
        record->could_be_header &= at - field <= LONGEST_NAME && !(is_number && record->fields < 2);
        record->fields++;
        field = at + 1;
        if (*at == '\n') {
            *text = field;
            return true;
        }
    }
    return false;
}

/* The number of columns, or 0 if the text is no table. Logs can have as many commas on every line
 * too, but their first line is like the others. */
static int count_columns(const char *text, size_t length, char separator)
{
    const char *at = text, *end = text + length;
    struct record header, record;
    if (!read_record(&at, end, separator, &header) || header.fields < 2 || !header.could_be_header)
        return 0;

    guint32 header_likeness = likeness_of(text, at - text).hash;
    int rows = 0;
    for (const char *row = at; rows < SNIFFED_ROWS && read_record(&at, end, separator, &record);
         row = at) {
        if (strspn(row, "\r\n") >= (size_t)(at - row))
            continue;
        bool is_like_header = header_likeness && likeness_of(row, at - row).hash == header_likeness;
        if (record.fields != header.fields || is_like_header)
            return 0;
        rows++;
    }
    return rows >= FEWEST_ROWS ? header.fields : 0;
}

/* Line ends inside quotes do not count, nor do blank lines at the end. */
static bool count_records(const struct part *part, gint64 *records, GError **error)
{
    g_autoptr(LineReader) reader = lines_open(part->fd, part->start, part->options->cancel);
    lines_stop_at(reader, part->end);
    gint64 counted_to = part->start, line_ends = 0, trailing = 0;
    bool is_quoted = false;
    for (struct line block; lines_next_block(reader, &block);) {
        const char *at = block.text + (counted_to - block.offset), *end = block.text + block.length;
        const char *last = end;
        while (last > at && g_ascii_isspace(last[-1]))
            last--;
        trailing = (last > at ? 0 : trailing) + lines_count(last, end - last);

        if (!is_quoted && !memchr(at, '"', end - at)) {
            line_ends += lines_count(at, end - at);
        } else {
            for (; at < end; at++) {
                is_quoted ^= *at == '"';
                line_ends += !is_quoted & (*at == '\n');
            }
        }
        counted_to = block.offset + block.length;
    }
    /* A stray quote: the text is not quoted as CSV is, so lines are the better count. */
    *records = (is_quoted ? lines_number(reader) - 1 : line_ends) - trailing + 1;
    return lines_check(reader, error);
}

bool part_table(struct part *part, GError **error)
{
    g_autofree char *start = g_malloc0(SNIFFED_BYTES + 1);
    ssize_t length =
        fd_read_at(part->fd, start, MIN(part->end - part->start, SNIFFED_BYTES), part->start);

    for (size_t i = 0; length > 0 && i < G_N_ELEMENTS(dialects); i++) {
        int columns = count_columns(start, length, dialects[i].separator);
        if (columns == 0)
            continue;
        gint64 records;
        if (!count_records(part, &records, error))
            return false;
        text_append_line(part->out, "[%s, %s, %d columns, a header and %" G_GINT64_FORMAT " rows]",
                         dialects[i].name, text_size(part->end - part->start).text, columns,
                         records - 1);
        return part_add_head(part, 1 + FIRST_ROWS, error);
    }
    return false;
}
