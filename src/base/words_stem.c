#include "base/words.h"

/* Snowball's "porter", from libstemmer's archive. sb_stemmer_new() would link in every language,
 * whose tables add 10,000 relocations to each start. So we call the one module, whose header is not
 * installed. */
struct SN_env {
    unsigned char *text;
    int cursor, length; /* more follows */
};
struct SN_env *porter_ISO_8859_1_create_env(void);
void porter_ISO_8859_1_close_env(struct SN_env *env);
int porter_ISO_8859_1_stem(struct SN_env *env);
int SN_set_current(struct SN_env *env, int length, const unsigned char *text);

static GPrivate stemmers = G_PRIVATE_INIT((GDestroyNotify)porter_ISO_8859_1_close_env);

void word_stem(struct word *word)
{
    if (word->length < 3 || strspn(word->text, G_CSET_a_2_z) < word->length)
        return;
    struct SN_env *env = g_private_get(&stemmers);
    if (!env)
        g_private_set(&stemmers, env = porter_ISO_8859_1_create_env());
    if (!env || SN_set_current(env, word->length, (unsigned char *)word->text) < 0 ||
        porter_ISO_8859_1_stem(env) < 0)
        g_error("out of memory");
    g_assert(env->length <= WORD_MAX_BYTES);
    word->length = env->length;
    memcpy(word->text, env->text, word->length);
    word->text[word->length] = '\0';
}
