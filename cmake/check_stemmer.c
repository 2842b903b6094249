/* Run when the build is configured: our way into libstemmer must give what its public one does. */
#include "base/words_stem.c"

#include <libstemmer.h>

int main(void)
{
    static const char *const samples[] = {"sky",  "ponies",          "hopping",
                                          "feed", "generalizations", "internationalizations"};
    struct sb_stemmer *porter = sb_stemmer_new("porter", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        struct word word = {0};
        word.length = g_strlcpy(word.text, samples[i], sizeof word.text);
        const sb_symbol *expected = sb_stemmer_stem(porter, (sb_symbol *)word.text, word.length);
        word_stem(&word);
        if ((int)word.length != sb_stemmer_length(porter) ||
            memcmp(word.text, expected, word.length) != 0)
            return 1;
    }
    sb_stemmer_delete(porter);
    return 0;
}
