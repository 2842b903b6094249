#include "access/gitignore.h"

#include "access/glob.h"
#include "base/text.h"
#include "platform/fd.h"

enum {
    MAX_FILE_BYTES = 1 << 20
};

struct gitignore_rule {
    char *folder; /* "" or "src/" */
    char *pattern;
    bool is_negated;
    bool is_anchored; /* else it is matched against the last name, at any depth */
    bool needs_folder;
};

static void rule_clear(void *data)
{
    struct gitignore_rule *rule = data;
    g_free(rule->folder);
    g_free(rule->pattern);
}

GArray *gitignore_new(void)
{
    GArray *rules = g_array_new(FALSE, FALSE, sizeof(struct gitignore_rule));
    g_array_set_clear_func(rules, rule_clear);
    return rules;
}

static void add_line(GArray *rules, const char *folder, const char *line, size_t length)
{
    while (length > 0 && line[length - 1] == ' ' && (length < 2 || line[length - 2] != '\\'))
        length--;
    if (length == 0 || *line == '#')
        return;

    struct gitignore_rule rule = {.is_negated = *line == '!',
                                  .needs_folder = line[length - 1] == '/'};
    line += rule.is_negated;
    length -= rule.is_negated + rule.needs_folder;
    rule.is_anchored = memchr(line, '/', length);
    bool has_leading_slash = length > 0 && *line == '/';
    rule.pattern = g_strndup(line + has_leading_slash, length - has_leading_slash);
    rule.folder = g_strconcat(folder, *folder ? "/" : "", NULL);
    g_array_append_val(rules, rule);
}

void gitignore_add(GArray *rules, const char *folder, const char *text)
{
    for (text += text_bom_bytes(text); *text;) {
        size_t length = strcspn(text, "\r\n");
        add_line(rules, folder, text, length);
        text += length + (text[length] != '\0');
    }
}

void gitignore_add_file(GArray *rules, const char *folder, int fd)
{
    g_autoptr(GString) text = fd < 0 ? NULL : fd_read_all(fd, MAX_FILE_BYTES, "", NULL);
    if (text)
        gitignore_add(rules, folder, text->str);
}

bool gitignore_matches(const GArray *rules, const char *path, bool is_folder)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    for (size_t i = rules->len; i-- > 0;) {
        const struct gitignore_rule *rule = &g_array_index(rules, struct gitignore_rule, i);
        if ((is_folder || !rule->needs_folder) && g_str_has_prefix(path, rule->folder) &&
            glob_matches(rule->pattern, rule->is_anchored ? path + strlen(rule->folder) : name))
            return !rule->is_negated;
    }
    return false;
}
