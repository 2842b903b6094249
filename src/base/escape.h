/* Showing characters as the \u escapes of JSON, so that JSON which holds them keeps its meaning. */
#pragma once

#include <glib.h>

void escape_character(GString *out, gunichar c);

/* Appends bytes so that a terminal draws them and obeys none. Controls other than tabs and line
 * endings are escaped, as are characters that reorder text or hide in it; what is not UTF-8 becomes
 * U+FFFD. Returns how many bytes it took, which is all but an unfinished last character. */
size_t escape_for_terminal(GString *out, const char *bytes, size_t length);
