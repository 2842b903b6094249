/* CSV and its kin: the number of rows and columns, the header and the first rows. */
#include "base/lines.h"
#include "base/text.h"
#include "platform/fd.h"
#include "preview/line_similarity.h"
#include "preview/part.h"

enum {
    SNIFFED_BYTES = 64 * 1024,
    SNIFFED_ROWS = 50,
    FEWEST_ROWS = 3,
    LONGEST_NAME = 80,
    FIRST_ROWS = 5,
};

static const struct table_format {
    char separator;
    const char *name;
} formats[] = {{'\t', "TSV"}, {',', "CSV"}, {';', "CSV with semicolons"}, {'|', "CSV with bars"}};

struct record {
    int fields;
    int filled;           /* fields that are not empty */
    bool could_be_header; /* its fields are short, and the first two do not begin as numbers do */
};

/* A spreadsheet saves an empty row as its separators. */
static bool is_blank(const char *text, size_t length, char separator)
{
    while (length > 0 && (g_ascii_isspace(text[length - 1]) || text[length - 1] == separator))
        length--;
    return length == 0;
}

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
        record->filled += !is_blank(field, at - field, separator);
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
    if (!read_record(&at, end, separator, &header) || header.filled < 2 || !header.could_be_header)
        return 0;

    guint32 header_hash = line_similarity_of(text, at - text).hash;
    int rows = 0;
    for (const char *row = at; rows < SNIFFED_ROWS && read_record(&at, end, separator, &record);
         row = at) {
        if (record.filled == 0)
            continue;
        bool is_like_header = header_hash && line_similarity_of(row, at - row).hash == header_hash;
        if (record.fields != header.fields || is_like_header)
            return 0;
        rows++;
    }
    return rows >= FEWEST_ROWS ? header.fields : 0;
}

/* Blank lines do not count, nor do line ends inside quotes. */
static bool count_records(const struct part *part, char separator, gint64 *records, GError **error)
{
    g_autoptr(LineReader) reader = lines_new(part->fd, part->start, part->options->cancel);
    lines_stop_at(reader, part->end);
    gint64 counted_to = 0, lines = 0, continuations = 0;
    bool is_quoted = false;
    for (struct line line; lines_next(reader, &line); counted_to = line.offset + line.length) {
        if (!line.is_rest && !is_blank(line.text, line.length, separator)) {
            lines++;
            continuations += is_quoted;
        }
        if (!memchr(line.text, '"', line.length))
            continue;
        for (size_t at = MAX(counted_to - line.offset, 0); at < line.length; at++)
            is_quoted ^= line.text[at] == '"';
    }
    /* A stray quote: the text is not quoted as CSV is, so lines are the better count. */
    *records = is_quoted ? lines : lines - continuations;
    return lines_check(reader, error);
}

bool part_table(struct part *part, GError **error)
{
    g_autofree char *start = g_malloc0(SNIFFED_BYTES + 1);
    ssize_t length =
        fd_read_at(part->fd, start, MIN(part->end - part->start, SNIFFED_BYTES), part->start);

    for (size_t i = 0; length > 0 && i < G_N_ELEMENTS(formats); i++) {
        int columns = count_columns(start, length, formats[i].separator);
        if (columns == 0)
            continue;
        gint64 records;
        if (!count_records(part, formats[i].separator, &records, error))
            return false;
        text_append_line(part->out, "[%s, %s, %d columns, a header and %" G_GINT64_FORMAT " rows]",
                         formats[i].name, text_size(part->end - part->start).text, columns,
                         records - 1);
        return part_add_head(part, 1 + FIRST_ROWS, error);
    }
    return false;
}
