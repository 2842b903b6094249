#include "access/shell.h"

#include "base/text.h"
#include "platform/path.h"

enum {
    MAX_NESTING = 32,
    MAX_WRAPPERS = 8
};

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

/* Programs that run the rest of their arguments as a command. */
static const struct wrapper {
    const char *name;
    const char *valued; /* the options that take the next word */
    int operands;       /* of its own, before the command */
} wrappers[] = {
    {"builtin"},
    {"command"},
    {"doas", "-u"},
    {"env", "-u -C"},
    {"exec", "-a"},
    {"nice", "-n"},
    {"noglob"},
    {"nohup"},
    {"setsid"},
    {"stdbuf", "-i -o -e"},
    {"sudo", "-u -g -C -D -h -p"},
    {"time", "-f -o"},
    {"timeout", "-k -s", 1},
    {"xargs", "-I -L -n -P -d -a -s -E"},
};

struct shell_reader {
    const char *at;
    int depth;
    GPtrArray *commands, *written;
    bool is_plain;
};

bool shell_is_one_of(const char *word, const char *list)
{
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (strncmp(word, list, length) == 0 && !word[length])
            return true;
    }
    return false;
}

const char *shell_program(char *const *words)
{
    return path_name(words[0]);
}

static bool is_assignment(const char *word)
{
    size_t length = strspn(word, NAME_CHARACTERS);
    return length > 0 && (word[length] == '=' || g_str_has_prefix(word + length, "+="));
}

static void read_list(struct shell_reader *reader, char close);

/* Reads commands up to `close`. Past the limit they are read as part of the enclosing list. */
static void read_nested(struct shell_reader *reader, char close)
{
    reader->is_plain = false;
    if (reader->depth >= MAX_NESTING)
        return;
    reader->depth++;
    read_list(reader, close);
    reader->depth--;
}

static void read_argument_as_script(struct shell_reader *reader, const char *script)
{
    const char *resume = reader->at;
    reader->at = script;
    read_nested(reader, '\0');
    reader->at = resume;
}

/* The command that a wrapper runs, or NULL. */
static char **unwrap(char **words)
{
    for (const struct wrapper *wrapper = wrappers; wrapper < wrappers + G_N_ELEMENTS(wrappers);
         wrapper++) {
        if (!g_str_equal(wrapper->name, shell_program(words)))
            continue;
        int operands = wrapper->operands;
        for (words++; *words && (**words == '-' || is_assignment(*words) || operands-- > 0);
             words++)
            if (g_str_equal(wrapper->name, "command") && shell_is_one_of(*words, "-v -V"))
                return NULL;
            else if (words[1] && shell_is_one_of(*words, wrapper->valued ?: ""))
                words++;
        return *words ? words : NULL;
    }
    return NULL;
}

static void read_inner_script(struct shell_reader *reader, char **words)
{
    if (g_str_equal(*words, "eval")) {
        g_autofree char *script = g_strjoinv(" ", words + 1);
        read_argument_as_script(reader, script);
    } else if (shell_is_one_of(shell_program(words), "sh bash dash zsh ksh")) {
        for (words++; *words && words[1]; words++)
            if (**words == '-' && (*words)[1] != '-' && strchr(*words, 'c')) {
                read_argument_as_script(reader, words[1]);
                return;
            }
    }
}

static void end_command(struct shell_reader *reader, GPtrArray *collected)
{
    char **words = (char **)collected->pdata;
    for (; *words; words++) {
        if (shell_is_one_of(*words, "! { } if then elif else fi while until do done esac"))
            reader->is_plain = false;
        else if (!is_assignment(*words))
            break;
    }
    for (int count = 0; words && *words && count < MAX_WRAPPERS; count++) {
        g_ptr_array_add(reader->commands, g_strdupv(words));
        read_inner_script(reader, words);
        words = unwrap(words);
        reader->is_plain &= !words;
    }
    g_ptr_array_set_size(collected, 0);
}

/* Takes one character of a word, or one substitution, outside single quotes. */
static void read_character(struct shell_reader *reader, GString *word, bool is_quoted)
{
    char next = *reader->at++;
    if (next == '\\' && *reader->at && (!is_quoted || strchr("$`\"\\\n", *reader->at))) {
        if (*reader->at != '\n')
            g_string_append_c(word, *reader->at);
        reader->at++;
        return;
    }
    if (!(next == '$' && !is_quoted && *reader->at == '\''))
        g_string_append_c(word, next);
    if (next == '$' || (!is_quoted && strchr("*?[{~", next)))
        reader->is_plain = false;
    if (next == '`') {
        read_nested(reader, '`');
    } else if (next == '$' && *reader->at == '(') {
        reader->at++;
        read_nested(reader, ')');
    }
}

static char *read_word(struct shell_reader *reader, char close)
{
    GString *word = g_string_new(NULL);
    while (*reader->at != close && !strchr(" \t\r\n;&|()<>", *reader->at)) {
        char quote = *reader->at;
        if (quote != '\'' && quote != '"') {
            read_character(reader, word, false);
            continue;
        }
        for (reader->at++; *reader->at && *reader->at != quote;)
            if (quote == '"')
                read_character(reader, word, true);
            else
                g_string_append_c(word, *reader->at++);
        reader->is_plain &= *reader->at == quote;
        reader->at += *reader->at == quote;
    }
    return g_string_free(word, FALSE);
}

/* `markers` gets the line that will end a here-document. */
static void read_redirection(struct shell_reader *reader, char close, GPtrArray *markers)
{
    const char *sign = reader->at;
    size_t length = strspn(sign, G_CSET_DIGITS "&");
    bool is_output = sign[length] == '>';
    bool is_document = g_str_has_prefix(sign + length, "<<") && sign[length + 2] != '<';
    length += strspn(sign + length, is_document ? "<-" : "<>&|");
    reader->at += length + strspn(sign + length, " \t");
    reader->is_plain &= g_str_has_prefix(sign, "2>");

    g_autofree char *target = read_word(reader, close);
    if (is_document)
        g_ptr_array_add(markers, g_steal_pointer(&target));
    else if (is_output && *target && sign[length - 1] != '&')
        g_ptr_array_add(reader->written, g_steal_pointer(&target));
}

static void skip_documents(struct shell_reader *reader, GPtrArray *markers)
{
    for (guint i = 0; i < markers->len && *reader->at;) {
        size_t length = strcspn(reader->at, "\n");
        g_autofree char *line = g_strndup(reader->at, length);
        reader->at += length + (reader->at[length] == '\n');
        i += g_str_equal(g_strstrip(line), markers->pdata[i]);
    }
    g_ptr_array_set_size(markers, 0);
}

static bool is_redirection(const char *at)
{
    at += *at == '&' ? 1 : strspn(at, G_CSET_DIGITS);
    return *at == '<' || *at == '>';
}

static void read_list(struct shell_reader *reader, char close)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    g_autoptr(GPtrArray) markers = g_ptr_array_new_with_free_func(g_free);
    for (char next; (next = *reader->at) && next != close;) {
        if (strchr(" \t\r", next) || g_str_has_prefix(reader->at, "\\\n")) {
            reader->at += next == '\\' ? 2 : 1;
        } else if (next == '#') {
            reader->at += strcspn(reader->at, "\n");
        } else if (is_redirection(reader->at)) {
            read_redirection(reader, close, markers);
        } else if (!strchr("\n;&|()", next)) {
            g_ptr_array_add(words, read_word(reader, close));
        } else {
            end_command(reader, words);
            bool is_and = next == '&' && reader->at[1] == '&';
            reader->at += 1 + is_and;
            reader->is_plain &= is_and || next == ';' || next == '\n';
            if (next == '\n')
                skip_documents(reader, markers);
            else if (next == '(')
                read_nested(reader, ')');
        }
    }
    reader->at += *reader->at != '\0';
    end_command(reader, words);
}

struct shell_script shell_read(const char *text)
{
    struct shell_reader reader = {
        .at = text,
        .commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
        .written = g_ptr_array_new_null_terminated(1, NULL, TRUE),
        .is_plain = true,
    };
    read_list(&reader, '\0');
    return (struct shell_script){reader.commands, (GStrv)g_ptr_array_free(reader.written, FALSE),
                                 reader.is_plain};
}

void shell_script_clear(struct shell_script *script)
{
    g_clear_pointer(&script->commands, g_ptr_array_unref);
    g_clear_pointer(&script->written, g_strfreev);
}

static bool fits(const char *pattern, const char *text)
{
    const char *star = NULL, *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            star = ++pattern;
            retry = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (star) {
            pattern = star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")] || g_str_equal(pattern, " *");
}

const char *shell_find_match(const struct shell_script *script, char *const *patterns)
{
    for (guint i = 0; patterns && i < script->commands->len; i++) {
        char **words = script->commands->pdata[i];
        g_autofree char *line = g_strjoinv(" ", words);
        each_string(pattern, patterns)
            if (fits(pattern, line) || fits(pattern, line + (shell_program(words) - words[0])))
                return pattern;
    }
    return NULL;
}

char *shell_quote(const char *word)
{
    bool is_plain = *word && !word[strspn(word, NAME_CHARACTERS "/.+-")];
    return is_plain ? g_strdup(word) : g_shell_quote(word);
}
