/* Turns HTML into Markdown: its headings, text, lists, code, tables and links, without its scripts
 * and navigation. */
#pragma once

#include <glib.h>

/* `html` is UTF-8. The parser aborts on some malformed pages and takes quadratic time on others,
 * and this exits if it runs away with memory: call it in a process of its own (web/page_text.h). */
GString *html_to_markdown(const GString *html, const char *base_url);
