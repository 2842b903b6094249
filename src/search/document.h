/* Reading one of a corpus's documents. Blocks. */
#pragma once

#include "platform/file.h"
#include "search/corpus.h"
#include "search/passage.h"

enum {
    /* A larger document is never held in memory, and so is cut by lines whatever its format. */
    DOCUMENT_WHOLE_BYTES = 16 << 20
};

/* Opens the document as UTF-8, with credentials masked, and brings what is known of it up to date.
 * Returns -1 if it is empty or binary, or cannot be read, which the corpus counts as skipped. */
int document_open(struct corpus *corpus, struct document *document);

/* Finds out whether a file is UTF-8, unless that is known. */
void document_examine(struct corpus *corpus, struct document *document);

/* All of an open document, without a BOM or the CR of a CRLF. */
GString *document_read(const struct document *document, int fd, GError **error);

enum passage_format document_format(const struct document *document, const GString *text);

/* Sets a file's size, time and stamp. */
void document_take_status(struct document *document, const struct file_info *status);

/* Other credentials make another text of the same file, so they count in the stamp just taken. */
void document_stamp_masks(const struct corpus *corpus, struct document *document);

/* Appends a line that introduces what follows from a document, of at most max_bytes:
 * "r12:120-135 (3 min ago) npm test". `lines` and `place` may be NULL. */
void document_append_title(const struct document *document, const char *lines, const char *place,
                           size_t max_bytes, GString *out);
