/* The listing of what is stored. */
#include "base/text.h"
#include "search/document.h"
#include "search/search.h"

enum {
    ENTRY_BYTES = 160,
    ENTRIES_PER_PAGE = 30,
};

static void append_entry(const struct document *document, GString *out)
{
    g_autofree char *size =
        g_strconcat(text_size(document->bytes).text, document->is_binary ? ", binary" : "", NULL);
    document_append_title(document, NULL, size, ENTRY_BYTES - 1, out);
}

static void append_source(struct corpus *corpus, const struct source *source, GString *out)
{
    struct document *documents = (struct document *)corpus->documents->data;
    if (!source->is_path) {
        int fd = source->is_growing ? document_open(corpus, &documents[source->first]) : -1;
        fd_close(&fd); /* opening it has brought its size up to date */
        append_entry(&documents[source->first], out);
        return;
    }

    struct document whole = {.source = source,
                             .name = corpus_path_name(corpus, source->origin),
                             .changed_ms = source->created_ms};
    bool has_label = !g_str_equal(source->label, source->origin);
    g_autofree char *contents =
        g_strdup_printf("%s%s%" G_GINT64_FORMAT " file%s, %s", has_label ? source->label : "",
                        has_label ? " · " : "", source->files, text_plural(source->files),
                        text_size(source->file_bytes).text);
    document_append_title(&whole, NULL, contents, ENTRY_BYTES - 1, out);
}

void search_list(const struct search *search, bool shows_files, GString *out)
{
    struct corpus *corpus = search->corpus;
    gint64 total = shows_files ? corpus->documents->len : corpus->sources->len;
    gint64 per_page = CLAMP(search->max_bytes / ENTRY_BYTES - 1, 1, ENTRIES_PER_PAGE);
    text_append_line(out, "%" G_GINT64_FORMAT " %s%s", total, shows_files ? "file" : "source",
                     text_plural(total));
    search_append_page(search, total, per_page, out);

    gint64 first = MIN(search->page - 1, total) * per_page;
    for (gint64 i = first; i < MIN(first + per_page, total); i++) {
        if (shows_files)
            append_entry(&g_array_index(corpus->documents, struct document, i), out);
        else
            append_source(corpus, corpus->sources->pdata[i], out);
    }
}
