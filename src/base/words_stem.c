#include "base/words.h"

/* Snowball's "porter", from libstemmer's archive. sb_stemmer_new() would link in every language,
 * whose tables add 10,000 relocations to each start. So we call the one module, whose header is not
 * installed. cmake/check_stemmer.c stops the build if these declarations do not fit it. */
struct SN_env {
    unsigned char *text;
    int cursor, length; /* more follows */
};
struct SN_env *porter_ISO_8859_1_create_env(void);
void porter_ISO_8859_1_close_env(struct SN_env *env);
int porter_ISO_8859_1_stem(struct SN_env *env);
int SN_set_current(struct SN_env *env, int length, const unsigned char *text);

enum {
    CACHE_SLOTS = 2048,
    CACHED_WORD_BYTES = 16, /* with the NUL. No stem is longer than its word. */
};

/* One for each thread. Most words of a text are repeats, so their stems are kept. */
struct stemmer {
    struct SN_env *env;
    struct cached_stem {
        char word[CACHED_WORD_BYTES], stem[CACHED_WORD_BYTES];
    } cache[CACHE_SLOTS];
};

static void stemmer_free(void *data)
{
    g_autofree struct stemmer *stemmer = data;
    porter_ISO_8859_1_close_env(stemmer->env);
}

static struct stemmer *thread_stemmer(void)
{
    static GPrivate stemmers = G_PRIVATE_INIT(stemmer_free);
    struct stemmer *stemmer = g_private_get(&stemmers);
    if (!stemmer) {
        g_private_set(&stemmers, stemmer = g_new0(struct stemmer, 1));
        stemmer->env = porter_ISO_8859_1_create_env();
    }
    return stemmer;
}

static void stem(struct SN_env *env, struct word *word)
{
    if (!env || SN_set_current(env, word->length, (unsigned char *)word->text) < 0 ||
        porter_ISO_8859_1_stem(env) < 0)
        g_error("out of memory");
    g_assert((size_t)env->length <= word->length);
    word->length = env->length;
    memcpy(word->text, env->text, word->length);
    word->text[word->length] = '\0';
}

void word_stem(struct word *word)
{
    for (size_t at = 0; at < word->length; at++)
        if (word->text[at] < 'a' || word->text[at] > 'z')
            return;
    if (word->length < 3)
        return;
    struct stemmer *stemmer = thread_stemmer();
    struct cached_stem *cached = &stemmer->cache[g_str_hash(word->text) % CACHE_SLOTS];
    if (word->length >= CACHED_WORD_BYTES) {
        stem(stemmer->env, word);
    } else if (g_str_equal(cached->word, word->text)) {
        word->length = g_stpcpy(word->text, cached->stem) - word->text;
    } else {
        memcpy(cached->word, word->text, CACHED_WORD_BYTES);
        stem(stemmer->env, word);
        memcpy(cached->stem, word->text, CACHED_WORD_BYTES);
    }
}
