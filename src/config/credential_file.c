#include "config/credential_file.h"

#include "base/text.h"

#define BLANKS " \t"
#define LETTERS_AND_DIGITS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

struct credential_file {
    struct secrets *secrets;
    const char *name, *text, *examples;
};

/* The quote that closes the one at `start`, on any line; or NULL. */
static const char *closing_quote(const char *start)
{
    if (!*start || !strchr("\"'`", *start))
        return NULL;
    for (const char *at = start + 1; *at; at++) {
        if (*at == *start)
            return at;
        at += *start == '"' && at[0] == '\\' && at[1];
    }
    return NULL;
}

static char *unescape(const char *value)
{
    GString *text = g_string_new(NULL);
    for (const char *at = value; *at; at++) {
        bool is_escape = at[0] == '\\' && at[1] && strchr("n\"\\$", at[1]);
        at += is_escape;
        g_string_append_c(text, is_escape && *at == 'n' ? '\n' : *at);
    }
    return g_string_free(text, FALSE);
}

/* Loaders differ over escapes, and over a "#" with no space before it, so each reading counts.
 * Returns where the value ends. */
static const char *read_value(const struct credential_file *file, const char *name,
                              const char *lead_start, const char *start, bool is_comment)
{
    const char *line_end = strchrnul(start, '\n'), *quote = closing_quote(start);
    bool spans_lines = quote > line_end;
    if (spans_lines && (is_comment || !strchr("\n#,", quote[1 + strspn(quote + 1, BLANKS)])))
        quote = NULL; /* left open by mistake: it must not swallow the settings below */
    start += *start && strchr("\"'`", *start);
    g_autofree char *lead = g_strndup(lead_start, start - lead_start);
    g_autofree char *value = g_strndup(start, (quote ?: line_end) - start);
    for (char *at = value; !quote && (at = strchr(at, '#')); at++)
        if (g_ascii_isspace(at == value ? start[-1] : at[-1]))
            at[0] = at[1] = '\0';
    g_strchomp(value);

    g_autofree char *loaded = quote ? unescape(value) : g_strndup(value, strcspn(value, "#"));
    secrets_learn_setting(file->secrets, name, value, lead, file->examples);
    if (!g_str_equal(loaded, value))
        secrets_learn_setting(file->secrets, name, loaded, lead, file->examples);
    return quote ?: line_end;
}

/* NAME=value or NAME: value, also when exported or commented out, and npm's //host/:NAME=value. */
static void read_settings(const struct credential_file *file)
{
    for (const char *at = file->text; *at; at = strchrnul(at, '\n')) {
        at += strspn(at, BLANKS "\n");
        bool is_comment = *at == '#' || *at == ';';
        at += strspn(at, BLANKS "#;");
        if (g_str_has_prefix(at, "export") && g_ascii_isspace(at[strlen("export")]))
            at += strlen("export") + strspn(at + strlen("export"), BLANKS);
        if (*at == '/' || *at == '@')
            at = (const char *)memrchr(at, ':', strcspn(at, "=\n")) ?: at;
        at += *at == ':';

        size_t length = strspn(at, LETTERS_AND_DIGITS "_.-");
        const char *sign = at + length + strspn(at + length, BLANKS);
        if (length == 0 || !(*sign == '=' || (*sign == ':' && !is_comment)))
            continue;
        g_autofree char *name = g_strndup(at, length);
        at = read_value(file, name, at, sign + 1 + strspn(sign + 1, BLANKS), is_comment);
    }
}

static void read_netrc(const struct credential_file *file)
{
    g_auto(GStrv) words = g_strsplit_set(file->text, BLANKS "\n", -1);
    const char *previous = "";
    each_string(word, words) {
        if (g_str_equal(previous, "password"))
            secrets_learn_setting(file->secrets, previous, word, "password ", file->examples);
        previous = *word ? word : previous;
    }
}

static void read_urls(const struct credential_file *file)
{
    g_auto(GStrv) words = g_strsplit_set(file->text, BLANKS "\n\"", -1);
    each_string(word, words)
        if (strstr(word, "://"))
            secrets_learn_setting(file->secrets, file->name, word, "", "");
}

static void read_keys(const struct credential_file *file)
{
    secrets_learn_keys(file->secrets, file->name, file->text);
}

/* Rails keeps a bare key in a file. */
static void read_bare_key(const struct credential_file *file)
{
    g_autofree char *key = g_strstrip(g_strdup(file->text));
    if (key[strspn(key, LETTERS_AND_DIGITS "+/=_-")])
        read_keys(file);
    else
        secrets_learn_setting(file->secrets, file->name, key, "", "");
}

static const struct credential_kind {
    const char *prefix, *suffix; /* with no suffix, the prefix is the whole name */
    void (*read)(const struct credential_file *file);
} kinds[] = {
    {".env", "", read_settings},      {"", ".env", read_settings},
    {".dev.vars", "", read_settings}, {".flaskenv", NULL, read_settings},
    {".npmrc", NULL, read_settings},  {".yarnrc.yml", NULL, read_settings},
    {".pypirc", NULL, read_settings}, {"", ".tfvars", read_settings},
    {".netrc", NULL, read_netrc},     {".git-credentials", NULL, read_urls},
    {"", ".key", read_bare_key},      {"", ".pem", read_keys},
    {"", ".p8", read_keys},           {"id_rsa", "", read_keys},
    {"id_dsa", "", read_keys},        {"id_ecdsa", "", read_keys},
    {"id_ed25519", "", read_keys},    {"", "_key", read_keys},
    {"service", ".json", read_keys},  {"", "credentials.json", read_keys},
    {"", "key.json", read_keys},
};

static const struct credential_kind *kind_named(const char *name)
{
    static const char *const examples[] = {"example", "sample", "template", "tmpl",
                                           ".tpl",    ".dist",  ".schema",  NULL};
    for (const struct credential_kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        if (!(kind->suffix
                  ? g_str_has_prefix(name, kind->prefix) && g_str_has_suffix(name, kind->suffix)
                  : g_str_equal(name, kind->prefix)))
            continue;
        g_autofree char *lower = g_ascii_strdown(name, -1);
        each_string(example, examples)
            if (strstr(lower, example))
                return NULL;
        return kind;
    }
    return NULL;
}

bool credential_file_is_named(const char *name)
{
    return kind_named(name);
}

void credential_file_learn(struct secrets *secrets, const char *name, const char *text,
                           const char *examples)
{
    kind_named(name)->read(&(struct credential_file){secrets, name, text, examples});
}

void credential_file_learn_git(struct secrets *secrets, const char *text)
{
    read_urls(&(struct credential_file){secrets, "git-url", text});

    /* As CI's checkouts leave it: extraheader = AUTHORIZATION: basic ... */
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    each_string(line, lines) {
        g_autofree char *lower = g_ascii_strdown(line, -1);
        const char *header = strstr(lower, "authorization:");
        g_autofree char *value =
            header ? g_strdup(line + (header - lower) + strlen("authorization:")) : NULL;
        if (value)
            secrets_learn_setting(secrets, "git-authorization",
                                  g_strstrip(g_strdelimit(value, "\"", ' ')), "", "");
    }
}
