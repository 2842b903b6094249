#include "config/secrets.h"

#include "base/text.h"

/* Masking changes data, so only what is plainly a credential counts: not a region, nor a path. */
enum {
    MIN_STUMP_BYTES = 4,
    MIN_SECRET_BYTES = 6,
    MAX_WORD_BYTES = 10,  /* of a password that data may hold by chance: "postgres", "123456" */
    MIN_TOKEN_BYTES = 20, /* for a value to count on its looks alone */
};

#define ENDS_IN(words) "(?<![a-z])(" words ")s?$"

static const char secret_names[] = "token(?!s|i[sz])|secret|passw|passphrase|credential|cookie|"
                                   "authorization|bearer|(api|access|private).?key";
static const char likely_names[] = /* these count unless the value reads like words */
    "key(?![a-z])|signature|(?<![a-z])(auth|pat|pass|pwd|sig|jwt)(?![a-z])";
static const char plain_names[] = /* these never count */
    ENDS_IN("id|url|uri|path|file|dir|mode|type|name|user|username|email|header|method|host|domain|"
            "model|version|region|bucket|project|org|provider|backend|scheme|scope|prefix|"
            "(issue|space|partition|sort|primary|public|publishable|routing).?key");
static const char place_names[] = /* these do not count on their value's looks */
    ENDS_IN("account|sid|tenant|team|workspace|ref|database|db|table|index|sheet|spreadsheet|"
            "folder|channel|branch|tag|cluster|instance");

/* One way in which a credential may be written. */
struct secret_spelling {
    char *text;
    size_t length;
    const char *mask;
    bool is_word; /* so is left alone in data */
};

struct secrets {
    GArray *spellings; /* longest first, so that one holding another is masked whole */
};

#define spelling_at(secrets, index)                                                                \
    (&g_array_index((secrets)->spellings, struct secret_spelling, index))

static void spelling_clear(void *data)
{
    struct secret_spelling *spelling = data;
    g_free(spelling->text);
}

struct secrets *secrets_new(void)
{
    struct secrets *secrets = g_atomic_rc_box_new(struct secrets);
    secrets->spellings = g_array_new(FALSE, FALSE, sizeof(struct secret_spelling));
    g_array_set_clear_func(secrets->spellings, spelling_clear);
    return secrets;
}

/* Copies the text. */
static void add_spelling(struct secrets *secrets, struct secret_spelling spelling)
{
    guint at = 0;
    for (; at < secrets->spellings->len && spelling_at(secrets, at)->length >= spelling.length;
         at++)
        if (spelling_at(secrets, at)->length == spelling.length &&
            memcmp(spelling_at(secrets, at)->text, spelling.text, spelling.length) == 0)
            return;
    spelling.text = g_strndup(spelling.text, spelling.length);
    g_array_insert_val(secrets->spellings, at, spelling);
}

struct secrets *secrets_copy(const struct secrets *secrets)
{
    struct secrets *copy = secrets_new();
    for (guint i = 0; i < secrets->spellings->len; i++)
        add_spelling(copy, *spelling_at(secrets, i));
    return copy;
}

struct secrets *secrets_ref(struct secrets *secrets)
{
    return g_atomic_rc_box_acquire(secrets);
}

static void secrets_clear(void *data)
{
    struct secrets *secrets = data;
    g_array_unref(secrets->spellings);
}

void secrets_unref(struct secrets *secrets)
{
    g_atomic_rc_box_release_full(secrets, secrets_clear);
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static void add_plain(struct secrets *secrets, const char *text)
{
    add_spelling(secrets, (struct secret_spelling){(char *)text, strlen(text), SECRETS_MASK});
}

/* Encoders differ in what they spare, in the case of their digits, and over spaces. */
static void add_percent_encoded(struct secrets *secrets, const char *value)
{
    static const char *const spared[] = {"", "/", "*", "!*'()", NULL};
    each_string(characters, spared) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_append_uri_escaped(text, value, characters, FALSE);
        add_plain(secrets, text->str);
        g_string_replace(text, "%20", "+", 0);
        add_plain(secrets, text->str);
        for (char *at = text->str; (at = strchr(at, '%')); at += 3) {
            at[1] = g_ascii_tolower(at[1]);
            at[2] = g_ascii_tolower(at[2]);
        }
        add_plain(secrets, text->str);
    }
}

/* Base64 takes three bytes at a time, and a credential may begin at any of them. Its whole threes
 * give way to as many bytes of mask, so that the text around them still decodes. */
static void add_base64(struct secrets *secrets, const char *value, bool is_word)
{
    for (size_t skipped = 0; skipped < 3; skipped++) {
        size_t length = (strlen(value) - skipped) / 3 * 3;
        if (length < MIN_SECRET_BYTES)
            continue;
        g_autofree char *filler = g_strnfill(length, '*');
        if (length >= strlen(SECRETS_MASK))
            memcpy(filler, SECRETS_MASK, sizeof SECRETS_MASK - 1);
        g_autofree char *mask = g_base64_encode((const guchar *)filler, length);
        g_autofree char *text = g_base64_encode((const guchar *)value + skipped, length);
        struct secret_spelling spelling = {text, strlen(text), g_intern_string(mask), is_word};
        add_spelling(secrets, spelling);
        g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_'); /* as in URLs */
        add_spelling(secrets, spelling);
    }
}

/* As it is, and as JSON, a URL or base64 would have it. In data, a mere word is known for a
 * password only by standing before a host. */
static void add(struct secrets *secrets, const char *value)
{
    if (!value || strlen(value) < MIN_SECRET_BYTES)
        return;
    bool is_word =
        strlen(value) <= MAX_WORD_BYTES && matches("^(?-i)([A-Z]?[a-z_-]+|[0-9]+)$", value);
    g_autofree char *quoted = json_format("%s", value);
    g_autofree char *in_url = g_strconcat(":", value, "@", NULL);
    add_spelling(secrets,
                 (struct secret_spelling){(char *)value, strlen(value), SECRETS_MASK, is_word});
    add_spelling(secrets, (struct secret_spelling){quoted + 1, strlen(quoted) - 2, SECRETS_MASK});
    add_percent_encoded(secrets, value);
    add_base64(secrets, value, is_word);
    if (is_word)
        add_spelling(secrets,
                     (struct secret_spelling){in_url, strlen(in_url), ":" SECRETS_MASK "@"});
}

/* One word with a long jumble in it. Hosts, UUIDs and the names of things have short parts, and a
 * hexadecimal number is more often an id or a commit. */
static bool looks_like_token(const char *value)
{
    if (!matches("^[\\w.=+-]+$", value))
        return false;
    g_auto(GStrv) parts = g_strsplit_set(value, "-_.", -1);
    each_string(part, parts)
        if (strlen(part) >= MIN_TOKEN_BYTES && strpbrk(part, G_CSET_DIGITS) &&
            !matches("^(0x)?[0-9a-f]+$", value))
            return true;
    return false;
}

/* "projectId" ends in a word, as "PROJECT_ID" does. */
static bool name_is_among(const char *names, const char *name)
{
    g_autoptr(GString) spaced = g_string_new(NULL);
    for (const char *at = name; *at; at++) {
        g_string_append_c(spaced, *at);
        if (g_ascii_islower(at[0]) && g_ascii_isupper(at[1]))
            g_string_append_c(spaced, '_');
    }
    return matches(names, spaced->str);
}

static bool names_secret(const char *name, const char *value)
{
    bool is_wordy = !strpbrk(value, G_CSET_DIGITS) && strlen(value) < MIN_TOKEN_BYTES;
    return (matches(secret_names, name) || (!is_wordy && name_is_among(likely_names, name))) &&
           !name_is_among(plain_names, name);
}

/* A password before the host, and parameters such as ?api_key=. */
static void learn_url(struct secrets *secrets, const char *url)
{
    g_autofree char *password = NULL;
    g_autofree char *query = NULL;
    g_uri_split_with_user(url, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_PARSE_RELAXED, NULL, NULL,
                          &password, NULL, NULL, NULL, NULL, &query, NULL, NULL);
    add(secrets, password);

    g_auto(GStrv) pairs = g_strsplit(query ? query : "", "&", -1);
    each_string(pair, pairs) {
        g_auto(GStrv) sides = g_strsplit(pair, "=", 2);
        if (sides[0] && sides[1] && names_secret(sides[0], sides[1]))
            add(secrets, sides[1]);
    }
}

static void learn_named(struct secrets *secrets, const char *name, const char *value)
{
    bool is_path = g_path_is_absolute(value) && g_file_test(value, G_FILE_TEST_EXISTS);
    if (strstr(value, "://"))
        learn_url(secrets, value);
    if (matches("^(bearer|basic|token) +[^ ]+$", value))
        value = strrchr(value, ' ') + 1;
    bool is_token = looks_like_token(value) && !name_is_among(plain_names, name) &&
                    !name_is_among(place_names, name);
    if (!is_path && (is_token || names_secret(name, value)))
        add(secrets, value);
}

/* "NAME=value", "--flag=value" or "Header: value". */
static void learn_pair(struct secrets *secrets, const char *pair)
{
    size_t length = strcspn(pair, "=:");
    g_autofree char *name = g_strndup(pair, length);
    if (g_str_has_prefix(pair + length, "://"))
        learn_url(secrets, pair);
    else if (pair[length])
        learn_named(secrets, name, pair + length + 1 + strspn(pair + length + 1, " "));
}

static void learn_settings(struct secrets *secrets, GStrv settings, const struct project *project)
{
    const char *previous = "";
    each_string(setting, settings) {
        g_autofree char *text = config_expand(setting, project, NULL);
        if (text)
            learn_pair(secrets, text);
        if (text && *previous == '-' && !strchr(previous, '=') && *text != '-' &&
            names_secret(previous, text))
            learn_named(secrets, previous, text);
        previous = setting;
    }
}

void secrets_learn(struct secrets *secrets, const struct upstream_config *entry,
                   const struct project *project)
{
    learn_settings(secrets, entry->env, project);
    learn_settings(secrets, entry->headers, project);
    learn_settings(secrets, entry->args, project);

    char *urls[] = {entry->url, entry->base_url, entry->spec, entry->proxy};
    for (size_t i = 0; i < G_N_ELEMENTS(urls); i++)
        learn_settings(secrets, (char *[]){urls[i], NULL}, project);
    if (entry->oauth.client_secret) {
        g_autofree char *value = config_expand(entry->oauth.client_secret, project, NULL);
        add(secrets, value);
    }

    g_auto(GStrv) variables = config_upstream_variables(entry);
    each_string(name, variables)
        if (g_getenv(name))
            learn_named(secrets, name, g_getenv(name));

    /* An upstream named after its password, as "postgres" may be, must be named in its errors. */
    for (guint i = secrets->spellings->len; i-- > 0;)
        if (spelling_at(secrets, i)->is_word && strstr(entry->name, spelling_at(secrets, i)->text))
            g_array_remove_index(secrets->spellings, i);
}

struct masking {
    const struct secrets *secrets;
    bool spares_words;
};

static GString *replace(const struct secret_spelling *spelling, const char *rest, size_t length)
{
    const char *end = rest + length;
    GString *masked = NULL;
    for (const char *found; (found = memmem(rest, end - rest, spelling->text, spelling->length));) {
        masked = g_string_append_len(masked ?: g_string_new(NULL), rest, found - rest);
        g_string_append(masked, spelling->mask);
        rest = found + spelling->length;
    }
    return masked ? g_string_append_len(masked, rest, end - rest) : NULL;
}

/* NULL if there is nothing to mask. */
static GString *mask_bytes(const struct masking *masking, const char *bytes, size_t length)
{
    GString *text = NULL;
    for (guint i = 0; length >= MIN_SECRET_BYTES && i < masking->secrets->spellings->len; i++) {
        const struct secret_spelling *spelling = spelling_at(masking->secrets, i);
        GString *masked =
            spelling->is_word && masking->spares_words ? NULL : replace(spelling, bytes, length);
        if (!masked)
            continue;
        if (text)
            g_string_free(text, TRUE);
        text = masked;
        bytes = text->str;
        length = text->len;
    }
    return text;
}

/* The length of the longest start of a credential with which `text` ends, or 0. */
static size_t stump_length(const struct secrets *secrets, const char *text, size_t length)
{
    size_t longest = 0;
    for (guint i = 0; i < secrets->spellings->len; i++) {
        const struct secret_spelling *secret = spelling_at(secrets, i);
        for (size_t n = MIN(length, secret->length); n > longest && n >= MIN_STUMP_BYTES; n--)
            if (memcmp(text + length - n, secret->text, n) == 0)
                longest = n;
    }
    return longest;
}

/* Messages quote upstreams through text_excerpt(), whose cut may fall within a credential. */
char *secrets_mask(const struct secrets *secrets, const char *text)
{
    g_autoptr(GString) whole = mask_bytes(&(struct masking){secrets}, text, strlen(text));
    GString *masked = g_string_new(NULL);
    const char *rest = whole ? whole->str : text;
    for (const char *cut; (cut = strstr(rest, "…")); rest = cut + strlen("…")) {
        size_t stump = stump_length(secrets, rest, cut - rest);
        g_string_append_len(masked, rest, cut - rest - stump);
        g_string_append(masked, stump ? SECRETS_MASK "…" : "…");
    }
    return g_string_free(g_string_append(masked, rest), FALSE);
}

GError *secrets_mask_error(const struct secrets *secrets, const GError *error)
{
    g_autofree char *message = secrets_mask(secrets, error->message);
    return g_error_new_literal(error->domain, error->code, message);
}

static GString *mask_string(yyjson_val *string, const void *masking)
{
    return mask_bytes(masking, yyjson_get_str(string), yyjson_get_len(string));
}

static yyjson_doc *mask_json(struct masking masking, yyjson_val *value)
{
    return masking.secrets->spellings->len ? json_replace_strings(value, mask_string, &masking)
                                           : NULL;
}

yyjson_doc *secrets_mask_data(const struct secrets *secrets, yyjson_val *value)
{
    return mask_json((struct masking){secrets, .spares_words = true}, value);
}

char *secrets_write_json(const struct secrets *secrets, yyjson_val *value)
{
    g_autoptr(yyjson_doc) masked = mask_json((struct masking){secrets}, value);
    return json_write(masked ? yyjson_doc_get_root(masked) : value);
}

bool secrets_has_mask(yyjson_val *value)
{
    /* As it is, and in base64 from each of the three bytes at which it may begin. */
    static const char *const masks[] = {SECRETS_MASK, "W3NlY3JldF", "tzZWNyZXRd", "bc2VjcmV0X",
                                        NULL};
    json_each_within(inner, value)
        each_string(mask, yyjson_is_str(inner) ? masks : NULL)
            if (memmem(yyjson_get_str(inner), yyjson_get_len(inner), mask, strlen(mask)))
                return true;
    return false;
}
