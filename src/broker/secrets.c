#include "broker/secrets.h"

#include "base/text.h"

/* Masking changes data, so only what is plainly a credential counts: not a region, nor a path. */
enum {
    MIN_SECRET_BYTES = 6,
    MIN_TOKEN_BYTES = 20, /* for a value to count on its looks alone */
};

static const char secret_names[] = "token(?!s|i[sz])|secret|passw|passphrase|credential|cookie|"
                                   "authorization|bearer|(api|access|private).?key";
static const char likely_names[] = /* these count unless the value reads like words */
    "key(?![a-z])|signature|(?<![a-z])(auth|pat|pass|pwd|sig|jwt)(?![a-z])";
static const char plain_names[] =
    "(?<![a-z])(id|url|uri|path|file|dir|mode|type|name|user|header|method|host|model|version|"
    "region|bucket|project|org)s?$";

struct secrets {
    GPtrArray *values; /* longest first, so that one holding another is masked whole */
};

struct secrets *secrets_new(void)
{
    struct secrets *secrets = g_atomic_rc_box_new(struct secrets);
    secrets->values = g_ptr_array_new_with_free_func(g_free);
    return secrets;
}

struct secrets *secrets_copy(const struct secrets *secrets)
{
    struct secrets *copy = secrets_new();
    for (guint i = 0; i < secrets->values->len; i++)
        g_ptr_array_add(copy->values, g_strdup(secrets->values->pdata[i]));
    return copy;
}

struct secrets *secrets_ref(struct secrets *secrets)
{
    return g_atomic_rc_box_acquire(secrets);
}

static void secrets_clear(void *data)
{
    struct secrets *secrets = data;
    g_ptr_array_unref(secrets->values);
}

void secrets_unref(struct secrets *secrets)
{
    g_atomic_rc_box_release_full(secrets, secrets_clear);
}

static void add_spelling(struct secrets *secrets, const char *text, size_t length)
{
    GPtrArray *values = secrets->values;
    g_autofree char *value = g_strndup(text, length);
    if (g_ptr_array_find_with_equal_func(values, value, g_str_equal, NULL))
        return;
    guint at = 0;
    while (at < values->len && strlen(values->pdata[at]) > length)
        at++;
    g_ptr_array_insert(values, at, g_steal_pointer(&value));
}

/* As it is, and as it would be quoted in JSON or a URL. */
static void add(struct secrets *secrets, const char *value)
{
    if (!value || strlen(value) < MIN_SECRET_BYTES)
        return;
    g_autofree char *quoted = json_format("%s", value);
    g_autofree char *escaped = g_uri_escape_string(value, NULL, FALSE);
    add_spelling(secrets, value, strlen(value));
    add_spelling(secrets, quoted + 1, strlen(quoted) - 2);
    add_spelling(secrets, escaped, strlen(escaped));
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool looks_like_token(const char *value)
{
    size_t length = strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.=+");
    return length >= MIN_TOKEN_BYTES && !value[length] && strpbrk(value, G_CSET_DIGITS) &&
           strpbrk(value, G_CSET_a_2_z G_CSET_A_2_Z);
}

static bool names_secret(const char *name, const char *value)
{
    bool is_wordy = !strpbrk(value, G_CSET_DIGITS) && strlen(value) < MIN_TOKEN_BYTES;
    return (matches(secret_names, name) || (!is_wordy && matches(likely_names, name))) &&
           !matches(plain_names, name);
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
    bool is_token = looks_like_token(value) && !matches(plain_names, name);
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
}

static bool holds_secret(const struct secrets *secrets, const char *text, size_t length)
{
    for (guint i = 0; length >= MIN_SECRET_BYTES && i < secrets->values->len; i++)
        if (memmem(text, length, secrets->values->pdata[i], strlen(secrets->values->pdata[i])))
            return true;
    return false;
}

static GString *mask_bytes(const struct secrets *secrets, const char *bytes, size_t length)
{
    GString *text = g_string_new_len(bytes, length);
    for (guint i = 0; i < secrets->values->len; i++) {
        const char *secret = secrets->values->pdata[i];
        const char *rest = text->str, *end = text->str + text->len;
        GString *masked = g_string_sized_new(text->len);
        for (const char *found; (found = memmem(rest, end - rest, secret, strlen(secret)));) {
            g_string_append(g_string_append_len(masked, rest, found - rest), SECRETS_MASK);
            rest = found + strlen(secret);
        }
        g_string_append_len(masked, rest, end - rest);
        g_string_free(text, TRUE);
        text = masked;
    }
    return text;
}

char *secrets_mask(const struct secrets *secrets, const char *text)
{
    return g_string_free(mask_bytes(secrets, text, strlen(text)), FALSE);
}

GError *secrets_mask_error(const struct secrets *secrets, const GError *error)
{
    g_autofree char *message = secrets_mask(secrets, error->message);
    return g_error_new_literal(error->domain, error->code, message);
}

static GString *mask_string(yyjson_val *string, const void *secrets)
{
    const char *text = yyjson_get_str(string);
    size_t length = yyjson_get_len(string);
    return holds_secret(secrets, text, length) ? mask_bytes(secrets, text, length) : NULL;
}

yyjson_doc *secrets_mask_json(const struct secrets *secrets, yyjson_val *value)
{
    return secrets->values->len ? json_replace_strings(value, mask_string, secrets) : NULL;
}

char *secrets_write_json(const struct secrets *secrets, yyjson_val *value)
{
    g_autoptr(yyjson_doc) masked = secrets_mask_json(secrets, value);
    return json_write(masked ? yyjson_doc_get_root(masked) : value);
}
