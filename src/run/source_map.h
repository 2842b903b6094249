/* Puts compiled JavaScript back on the lines that it came from. */
#pragma once

/* `compiled` is one line of code, with no comments or template literals, and then an inline source
 * map. The result has no map; its tokens keep their order, and are on their original lines wherever
 * that order allows. NULL if there is no map. */
char *source_map_relayout(const char *compiled);
