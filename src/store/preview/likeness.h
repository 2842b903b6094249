/* Tells near-repeated lines from new ones, quickly enough to be asked of every line. */
#pragma once

#include <glib.h>

enum {
    LIKENESS_ALARMS = 16
};

struct likeness {
    /* The same for lines that differ only in numbers, hexadecimal ids, case, spacing and
     * punctuation; though a lone 0 counts, as "0 failed" is unlike "3 failed". 0 if no word does.
     */
    guint32 hash;
    /* Bit n is set if the line may hold the nth of the plainest words for failure. */
    guint16 alarms;
};

struct likeness likeness_of(const char *text, size_t length);
