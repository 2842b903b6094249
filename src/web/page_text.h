/* The text of a web page, from the bytes that a server sent. */
#pragma once

#include "base/error.h"

enum {
    PAGE_MAX_BYTES = 16 << 20
};

/* Decodes the declared charset, and turns HTML into Markdown in a child process. Fails for what is
 * not text. `content_type` may be NULL. *is_mended is as for charset_decode(). Blocks. */
GString *page_text(const GString *body, const char *content_type, const char *url, bool *is_mended,
                   GError **error);

/* That child is this program, started under this name with the URL as its argument. */
#define PAGE_CONVERTER_NAME "sluice-markdown"
int page_converter_main(const char *url);
