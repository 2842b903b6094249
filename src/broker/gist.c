/* When in doubt, words stay: one that is unaccounted for, or any symbol, keeps its sentence. */
#include "broker/gist.h"

#include "base/text.h"
#include "base/words.h"

enum {
    MAX_RESTATEMENT_BYTES = 400
};

#define PLAIN_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " .,:;'\"`()_-"

#define GLUE_WORDS "a an the this of for to is are whether"
#define CHOICE_WORDS "one either or and can must be valid allowed possible options values"

/* A signature's `number` may be a count, an id or a fraction, so the words for those do tell. */
static const struct {
    const char *type, *words;
} type_words[] = {{"array", "array list"}, {"string", "string str"}, {"boolean", "boolean bool"}};

/* One with a capital holds only at the start of a sentence; further in, it may be part of a name.
 */
static const struct shorthand {
    const char *long_form, *short_form;
    const char *only; /* the type or presence of the members for which it holds; NULL for all */
} shorthands[] = {
    {"This tool ", ""},
    {"This command ", ""},
    {"This function ", ""},
    {"List of ", "", "array"},
    {"Array of ", "", "array"},
    {"Whether to ", "", "boolean"},
    {"Optional ", "", "optional"},
    {"e.g., ", "eg "},
    {"e.g. ", "eg "},
    {"for example, ", "eg "},
    {"such as, ", "eg "},
    {"such as ", "eg "},
    {"defaults to ", "default "},
    {"Defaults to ", "default "},
    {"default: ", "default "},
    {"default is ", "default "},
    {"## ", ""},
    {"### ", ""},
    {"number of the ", "number of the "}, /* which is no count */
    {"Number of the ", "Number of the "},
};

static const char *const articles[] = {"the ", "The ", "a ", "A ", "an ", "An ", NULL};

/* Before these, an article has a meaning: "a number of files", "ten a minute". */
static const char *const measures[] = {"few", "little", "number", "second", "minute", "hour",
                                       "day", "week",   "month",  "year",   NULL};

static GPtrArray *stems_of(const char *text, size_t length)
{
    GPtrArray *stems = g_ptr_array_new_with_free_func(g_free);
    each_word(word, text, length) {
        word_stem(word);
        if (!word->is_compound)
            g_ptr_array_add(stems, g_strdup(word->text));
    }
    return stems;
}

/* Accounts for the words of `text`, which may be NULL. */
static void strike(GHashTable *unexplained, const char *text)
{
    g_autoptr(GPtrArray) stems = stems_of(text, text ? strlen(text) : 0);
    for (guint i = 0; i < stems->len; i++)
        g_hash_table_remove(unexplained, stems->pdata[i]);
}

/* Takes `fact`. It counts only if all of it is said: to name one choice is to say something new. */
static void strike_fact(GHashTable *unexplained, GPtrArray *said, char *fact, const char *wording)
{
    g_autofree char *text = fact;
    g_autoptr(GPtrArray) stems = stems_of(text, strlen(text));
    for (guint i = 0; i < stems->len; i++)
        if (!g_ptr_array_find_with_equal_func(said, stems->pdata[i], g_str_equal, NULL))
            return;
    strike(unexplained, text);
    strike(unexplained, wording);
}

/* Its verb and what that acts on. Of add_comment_to_issue, neither noun can be taken as read. */
static void strike_tool_name(GHashTable *unexplained, const char *name)
{
    each_word(word, name, strlen(name))
        if (word_is_stop(word))
            return;
    g_autoptr(GPtrArray) stems = stems_of(name, strlen(name));
    if (stems->len > 0) {
        g_hash_table_remove(unexplained, stems->pdata[0]);
        g_hash_table_remove(unexplained, stems->pdata[stems->len - 1]);
    }
}

static bool restates(const char *text, size_t length, const struct gist_context *context)
{
    if (length > MAX_RESTATEMENT_BYTES || strspn(text, PLAIN_BYTES) < length)
        return false;
    size_t opening = g_str_has_prefix(text, "Set the ") ? MIN(length, strlen("Set")) : 0;
    g_autoptr(GPtrArray) said = stems_of(text + opening, length - opening);
    /* "Folder to copy to" tells a direction. */
    if (said->len == 0 || g_str_equal(said->pdata[said->len - 1], "to"))
        return false;

    g_autoptr(GHashTable) unexplained = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < said->len; i++)
        g_hash_table_add(unexplained, said->pdata[i]);
    strike(unexplained, GLUE_WORDS);
    strike(unexplained, context->name);
    strike(unexplained, context->presence);
    if (context->tool_name)
        strike_tool_name(unexplained, context->tool_name);

    for (size_t i = 0; i < G_N_ELEMENTS(type_words); i++)
        if (g_strcmp0(context->type, type_words[i].type) == 0)
            strike(unexplained, type_words[i].words);

    if (yyjson_arr_size(context->choices) > 0 && yyjson_arr_size(context->choices) <= said->len)
        strike_fact(unexplained, said, json_write(context->choices), CHOICE_WORDS);
    if (context->fallback)
        strike_fact(unexplained, said, json_format("['default', %v]", context->fallback),
                    "by value");
    if (context->minimum && context->maximum)
        strike_fact(unexplained, said, json_format("[%v, %v]", context->minimum, context->maximum),
                    "between and from range");
    return g_hash_table_size(unexplained) == 0;
}

/* Past the quotation that opens at `at`, if one does; else `at`. An apostrophe opens none. */
static const char *skip_quotation(const char *start, const char *at)
{
    bool opens = strchr("\"'`", *at) && (at == start || !g_ascii_isalnum(at[-1]));
    const char *close = opens ? strchr(at + 1, *at) : NULL;
    while (close && *at == '\'' && g_ascii_isalnum(close[1]))
        close = strchr(close + 1, '\'');
    return close ? close + 1 : at;
}

/* With the space after it. */
static size_t sentence_length(const char *start)
{
    const char *at = start;
    for (int depth = 0; *at; at = MAX(at + 1, skip_quotation(start, at))) {
        depth += (*at == '(') - (*at == ')' && depth > 0);
        if (depth == 0 && at[0] == '.' && at[1] == ' ' && g_ascii_isupper(at[2]))
            return at + 2 - start;
    }
    return at - start;
}

/* The length of an aside at `at` that can go, or 0. One that repeats a name may be a gloss. */
static size_t idle_aside_length(const char *at, const struct gist_context *context)
{
    const char *close = g_str_has_prefix(at, " (") ? strchr(at, ')') : NULL;
    struct gist_context facts = *context;
    facts.name = facts.tool_name = NULL;
    return close && restates(at, close - at, &facts) ? close + 1 - at : 0;
}

static bool begins_with(const char *start, const char *at, const char *phrase)
{
    bool is_in_place = at == start || (strchr(" (", at[-1]) && !g_ascii_isupper(*phrase));
    return is_in_place && g_str_has_prefix(at, phrase);
}

/* Or 0. The "a" of "add a and b" is none, and nor is any where a member has that name. */
static size_t article_length(const char *start, const char *at, const struct gist_context *context)
{
    each_string(article, articles) {
        size_t length = strlen(article);
        if (!begins_with(start, at, article) || yyjson_obj_getn(context->members, at, length - 1))
            continue;
        each_word(next, at + length, strcspn(at + length, " "))
            return word_is_stop(next) ||
                           (g_ascii_tolower(*at) == 'a' && g_strv_contains(measures, next->text))
                       ? 0
                       : length;
    }
    return 0;
}

/* Appends the short form of what begins at `at`, and returns the length of the long one; or 0. */
static size_t append_shorthand(GString *out, const char *start, const char *at,
                               const struct gist_context *context)
{
    for (const struct shorthand *row = shorthands; row < shorthands + G_N_ELEMENTS(shorthands);
         row++) {
        if (begins_with(start, at, row->long_form) &&
            (!row->only || g_strcmp0(row->only, context->type) == 0 ||
             g_strcmp0(row->only, context->presence) == 0)) {
            g_string_append(out, row->short_form);
            return strlen(row->long_form);
        }
    }
    return 0;
}

/* The colon has begun the list already. */
static size_t first_bullet_length(const char *start, const char *at)
{
    return at > start && at[-1] == ':' && g_str_has_prefix(at, " - ") && g_ascii_isupper(at[3])
               ? strlen(" -")
               : 0;
}

static void append_sentence(GString *out, const char *start, const struct gist_context *context)
{
    for (const char *at = start; *at;) {
        size_t length = idle_aside_length(at, context) ?: article_length(start, at, context) ?: first_bullet_length(start, at) ?: append_shorthand(out, start, at, context);
        if (length == 0) {
            length = MAX(1, skip_quotation(start, at) - at);
            g_string_append_len(out, at, length);
        }
        at += length;
    }
}

void gist_condense(GString *prose, const struct gist_context *context)
{
    g_autofree char *whole = g_strdup(prose->str);
    g_string_truncate(prose, 0);
    for (const char *at = whole; *at;) {
        g_autofree char *sentence = g_strndup(at, sentence_length(at));
        at += strlen(sentence);
        if (!restates(sentence, strlen(sentence), context))
            append_sentence(prose, sentence, context);
    }
    g_string_truncate(prose, strlen(g_strchomp(prose->str)));
}
