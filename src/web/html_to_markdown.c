#include "web/html_to_markdown.h"

#include "base/text.h"
#include "http/url.h"

#include <gumbo.h>
#include <stdlib.h>

enum {
    MAX_PREFIX_BYTES = 40,
    MAX_URL_BYTES = 500,
    MAX_SPAN = 50,
    PARSER_BYTES = 1500 << 20, /* that the parser may ask for in all */
};

struct markdown_writer {
    GString *out;
    GString *prefix; /* of each line, inside quotes and lists */
    int breaks_due;  /* newlines to write before the next text */
    bool space_due;
    bool is_fresh;    /* a line or an item has begun, but has no text yet */
    bool is_one_line; /* in a heading, a link or a cell, where a break is a space */
    int list_depth;
    const char *base_url;
};

#define each_child(name, parent)                                                                   \
    for (const GumboNode *name, *const *name##_at =                                                \
                                    (const GumboNode **)(parent)->v.element.children.data;         \
         (name = node_at(parent, name##_at)); name##_at++)

static const GumboNode *node_at(const GumboNode *parent, const GumboNode *const *at)
{
    const GumboVector *children = &parent->v.element.children;
    return at && at < (const GumboNode **)children->data + children->length ? *at : NULL;
}

static GumboTag tag_of(const GumboNode *node)
{
    return node && node->type == GUMBO_NODE_ELEMENT ? node->v.element.tag : GUMBO_TAG_LAST;
}

static bool is_text(const GumboNode *node)
{
    return node->type == GUMBO_NODE_TEXT || node->type == GUMBO_NODE_WHITESPACE;
}

static const char *attribute(const GumboNode *node, const char *name)
{
    const GumboAttribute *found = gumbo_get_attribute(&node->v.element.attributes, name);
    return found ? found->value : NULL;
}

static bool attribute_is(const GumboNode *node, const char *name, const char *value)
{
    return g_ascii_strcasecmp(attribute(node, name) ?: "", value) == 0;
}

/* How many elements with this tag lie under `node`. *first gets the first, if it is still NULL. */
static int find(const GumboNode *node, GumboTag tag, const GumboNode **first)
{
    int count = 0;
    each_child(child, node) {
        if (tag_of(child) == GUMBO_TAG_LAST)
            continue;
        bool fits =
            tag_of(child) == tag || (tag == GUMBO_TAG_MAIN && attribute_is(child, "role", "main"));
        if (fits && first && !*first)
            *first = child;
        count += fits + find(child, tag, first);
    }
    return count;
}

static void ask_for_break(struct markdown_writer *writer, int newlines)
{
    if (writer->is_one_line)
        writer->space_due = true;
    else if (!writer->is_fresh)
        writer->breaks_due = MAX(writer->breaks_due, newlines);
}

static void put(struct markdown_writer *writer, const char *text, size_t length)
{
    GString *out = writer->out;
    if (writer->breaks_due)
        g_string_append_printf(out, "%.*s%.*s", writer->breaks_due, "\n\n", MAX_PREFIX_BYTES,
                               writer->prefix->str);
    else if (writer->space_due && !writer->is_fresh)
        g_string_append_c(out, ' ');
    g_string_append_len(out, text, length);
    writer->breaks_due = 0;
    writer->space_due = writer->is_fresh = false;
}

static void put_string(struct markdown_writer *writer, const char *text)
{
    put(writer, text, strlen(text));
}

static void write_text(struct markdown_writer *writer, const char *text)
{
    static const char spaces[] = " \t\r\n\f";
    g_autoptr(GString) plain = g_string_new(text);
    for (char *at = plain->str; (at = strstr(at, "\u00A0"));)
        at[0] = at[1] = ' ';
    for (text = plain->str; *text;) {
        size_t length = strcspn(text, spaces);
        bool starts_line = !writer->is_one_line && (writer->breaks_due || writer->is_fresh);
        if (starts_line &&
            (*text == '#' || g_str_has_prefix(text, "```") || g_str_has_prefix(text, "~~~")))
            put_string(writer, "\\");
        if (length > 0)
            put(writer, text, length);
        writer->space_due |= text[length] != '\0';
        text += length + strspn(text + length, spaces);
    }
}

static void write_node(struct markdown_writer *writer, const GumboNode *node);

static void write_children(struct markdown_writer *writer, const GumboNode *node)
{
    each_child(child, node)
        write_node(writer, child);
}

/* An element's contents on one line. A space at either end is kept. */
static GString *one_line(const struct markdown_writer *outer, const GumboNode *node)
{
    struct markdown_writer writer = {g_string_new(NULL), outer->prefix, .is_one_line = true,
                                     .base_url = outer->base_url};
    write_children(&writer, node);
    put_string(&writer, "");
    return writer.out;
}

/* Puts marks around a line of text, leaving its outer spaces outside them. */
static void put_marked(struct markdown_writer *writer, const char *open, GString *text,
                       const char *close)
{
    bool ends_in_space = g_str_has_suffix(text->str, " ");
    writer->space_due |= text->str[0] == ' ';
    g_autofree char *marked = g_strconcat(open, g_strstrip(text->str), close, NULL);
    if (text->str[0])
        put_string(writer, marked);
    writer->space_due |= ends_in_space;
}

static void write_block(struct markdown_writer *writer, const GumboNode *node)
{
    ask_for_break(writer, writer->list_depth ? 1 : 2);
    write_children(writer, node);
    ask_for_break(writer, writer->list_depth ? 1 : 2);
}

static void write_line(struct markdown_writer *writer, const GumboNode *node)
{
    ask_for_break(writer, 1);
    write_children(writer, node);
    ask_for_break(writer, 1);
}

static void write_heading(struct markdown_writer *writer, const GumboNode *node)
{
    g_autoptr(GString) text = one_line(writer, node);
    const char *marks = &"###### "[GUMBO_TAG_H6 - tag_of(node)];
    ask_for_break(writer, 2);
    put_marked(writer, writer->is_one_line ? "" : marks, text, "");
    ask_for_break(writer, 2);
}

static void write_strong(struct markdown_writer *writer, const GumboNode *node)
{
    g_autoptr(GString) text = one_line(writer, node);
    put_marked(writer, "**", text, "**");
}

/* Without their marks, a withdrawn price would pass for the current one, and 10³ for 103. */
static void write_struck(struct markdown_writer *writer, const GumboNode *node)
{
    g_autoptr(GString) text = one_line(writer, node);
    put_marked(writer, "~~", text, "~~");
}

static void write_raised(struct markdown_writer *writer, const GumboNode *node)
{
    g_autoptr(GString) text = one_line(writer, node);
    put_marked(writer, "^", text, "");
}

static void write_link(struct markdown_writer *writer, const GumboNode *node)
{
    const char *reference = attribute(node, "href") ?: "#";
    g_autofree char *url = *reference == '#' ? NULL : url_resolve(writer->base_url, reference);
    g_autoptr(GString) text = one_line(writer, node);
    if (!url || strlen(url) > MAX_URL_BYTES) {
        bool is_permalink = *reference == '#' && g_utf8_strlen(text->str, -1) == 1 &&
                            !g_unichar_isalnum(g_utf8_get_char(text->str));
        if (!is_permalink)
            put_marked(writer, "", text, "");
        return;
    }
    g_autofree char *close = g_strdup_printf(strpbrk(url, "()") ? "](<%s>)" : "](%s)", url);
    put_marked(writer, "[", text, close);
}

static void write_image(struct markdown_writer *writer, const GumboNode *node)
{
    write_text(writer, attribute(node, "alt") ?: "");
}

static void gather_code(const GumboNode *node, GString *code)
{
    each_child(child, node) {
        GumboTag tag = tag_of(child);
        if (is_text(child))
            g_string_append(code, child->v.text.text);
        else if (tag != GUMBO_TAG_LAST && tag != GUMBO_TAG_BUTTON && tag != GUMBO_TAG_SCRIPT &&
                 tag != GUMBO_TAG_STYLE)
            gather_code(child, code);
        if (tag == GUMBO_TAG_BR ||
            (tag == GUMBO_TAG_DIV && code->len && code->str[code->len - 1] != '\n'))
            g_string_append_c(code, '\n');
    }
}

/* More backticks than the code has in a row, and at least `least`. */
static char *fence_for(const char *code, size_t least)
{
    for (size_t run; (code = strchr(code, '`')); code += run)
        least = MAX(least, (run = strspn(code, "`")) + 1);
    return g_strnfill(least, '`');
}

static void write_code(struct markdown_writer *writer, const GumboNode *node)
{
    g_autoptr(GString) code = g_string_new(NULL);
    gather_code(node, code);
    g_autofree char *fence = fence_for(g_strdelimit(code->str, "\n", ' '), 1);
    g_autofree char *open = g_strconcat(fence, fence[1] ? " " : "", NULL);
    g_autofree char *close = g_strreverse(g_strdup(open));
    put_marked(writer, open, code, close);
}

static char *language_of(const GumboNode *pre)
{
    const GumboNode *code = NULL;
    find(pre, GUMBO_TAG_CODE, &code);
    const char *name = strstr(attribute(code ?: pre, "class") ?: "", "language-")
                           ?: strstr(attribute(pre, "class") ?: "", "language-");
    name = name ? name + strlen("language-") : "";
    return g_strndup(name, strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+#-_"));
}

static void write_code_block(struct markdown_writer *writer, const GumboNode *node)
{
    if (writer->is_one_line) {
        write_code(writer, node);
        return;
    }
    g_autoptr(GString) code = g_string_new(NULL);
    gather_code(node, code);
    g_autofree char *fence = fence_for(g_strchomp(code->str), 3), *language = language_of(node);
    writer->is_fresh = writer->out->len == 0; /* a fence needs a line of its own */
    ask_for_break(writer, 2);
    put_string(writer, fence);
    put_string(writer, language);
    for (const char *line = code->str; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        ask_for_break(writer, 1);
        put(writer, line, length);
        line += length;
    }
    ask_for_break(writer, 1);
    put_string(writer, fence);
    ask_for_break(writer, 2);
}

/* Writes an element after `marker`, and its later lines after `indent`. */
static void write_indented(struct markdown_writer *writer, const GumboNode *node,
                           const char *marker, const char *indent)
{
    size_t length = writer->prefix->len;
    put_string(writer, marker);
    writer->is_fresh = true;
    g_string_append(writer->prefix, indent);
    write_children(writer, node);
    g_string_truncate(writer->prefix, length);
    writer->is_fresh = false;
}

static void write_quote(struct markdown_writer *writer, const GumboNode *node)
{
    ask_for_break(writer, 2);
    write_indented(writer, node, "> ", "> ");
    ask_for_break(writer, 2);
}

static void write_list(struct markdown_writer *writer, const GumboNode *node)
{
    guint64 number = g_ascii_strtoull(attribute(node, "start") ?: "1", NULL, 10);
    ask_for_break(writer, writer->list_depth++ ? 1 : 2);
    each_child(child, node) {
        if (tag_of(child) != GUMBO_TAG_LI) {
            write_node(writer, child);
            continue;
        }
        g_autofree char *marker = g_strdup_printf(
            tag_of(node) == GUMBO_TAG_OL ? "%" G_GUINT64_FORMAT ". " : "- ", number++);
        g_autofree char *indent = g_strnfill(strlen(marker), ' ');
        ask_for_break(writer, 1);
        write_indented(writer, child, marker, indent);
    }
    ask_for_break(writer, --writer->list_depth ? 1 : 2);
}

static int span_of(const GumboNode *cell, const char *name)
{
    guint64 span = g_ascii_strtoull(attribute(cell, name) ?: "1", NULL, 10);
    return CLAMP(span, 1, MAX_SPAN);
}

/* Leaves empty the next columns that cells of earlier rows reach down into. */
static guint pass_spanned(struct markdown_writer *writer, GArray *spans, guint column)
{
    for (; column < spans->len && g_array_index(spans, int, column) > 0; column++) {
        g_array_index(spans, int, column)--;
        put_string(writer, " |");
    }
    return column;
}

/* `spans` has, for each column, the number of rows that are still covered. */
static void write_row(struct markdown_writer *writer, const GumboNode *row, GArray *spans)
{
    bool is_first = spans->len == 0;
    guint column = 0;
    ask_for_break(writer, 1);
    put_string(writer, "|");
    each_child(cell, row) {
        if (tag_of(cell) != GUMBO_TAG_TD && tag_of(cell) != GUMBO_TAG_TH)
            continue;
        column = pass_spanned(writer, spans, column);
        g_autoptr(GString) text = one_line(writer, cell);
        g_auto(GStrv) pieces = g_strsplit(g_strstrip(text->str), "|", -1);
        g_autofree char *escaped = g_strjoinv("\\|", pieces);
        g_string_append_printf(writer->out, " %s", escaped);
        for (int i = span_of(cell, "colspan"); i > 0; i--, column++) {
            put_string(writer, " |");
            g_array_set_size(spans, MAX(spans->len, column + 1));
            g_array_index(spans, int, column) = span_of(cell, "rowspan") - 1;
        }
    }
    column = pass_spanned(writer, spans, column);
    ask_for_break(writer, 1);
    for (guint i = 0; is_first && i <= column; i++)
        put_string(writer, i ? "---|" : "|");
}

static void write_rows(struct markdown_writer *writer, const GumboNode *node, GArray *spans)
{
    each_child(child, node) {
        if (tag_of(child) == GUMBO_TAG_TR)
            write_row(writer, child, spans);
        else if (tag_of(child) == GUMBO_TAG_CAPTION)
            write_block(writer, child);
        else if (tag_of(child) != GUMBO_TAG_LAST)
            write_rows(writer, child, spans);
    }
}

static void write_table(struct markdown_writer *writer, const GumboNode *node)
{
    static const GumboTag layout_signs[] = {GUMBO_TAG_TABLE, GUMBO_TAG_PRE, GUMBO_TAG_H1,
                                            GUMBO_TAG_H2};
    bool is_layout = writer->is_one_line || attribute_is(node, "role", "presentation");
    for (size_t i = 0; i < G_N_ELEMENTS(layout_signs) && !is_layout; i++)
        is_layout = find(node, layout_signs[i], NULL) > 0;
    if (is_layout) {
        write_block(writer, node);
        return;
    }
    g_autoptr(GArray) spans = g_array_new(FALSE, TRUE, sizeof(int));
    ask_for_break(writer, 2);
    write_rows(writer, node, spans);
    ask_for_break(writer, 2);
}

static void write_nothing(struct markdown_writer *writer, const GumboNode *node)
{
}

/* An article's footer belongs to it; the page's own is on every page. */
static void write_footer(struct markdown_writer *writer, const GumboNode *node)
{
    if (tag_of(node->parent) == GUMBO_TAG_ARTICLE || tag_of(node->parent) == GUMBO_TAG_BLOCKQUOTE)
        write_block(writer, node);
}

/* In a heading, a button is the title of a section that folds. Elsewhere it is "Copy" or "Menu". */
static void write_button(struct markdown_writer *writer, const GumboNode *node)
{
    if (tag_of(node->parent) >= GUMBO_TAG_H1 && tag_of(node->parent) <= GUMBO_TAG_H6)
        write_children(writer, node);
}

#define TAG(name) [GUMBO_TAG_##name]
/* clang-format off */
static void (*const writers[GUMBO_TAG_LAST])(struct markdown_writer *writer, const GumboNode *node) = {
    [GUMBO_TAG_H1 ... GUMBO_TAG_H6] = write_heading,
    TAG(P) = write_block,          TAG(DIV) = write_block,        TAG(SECTION) = write_block,
    TAG(ARTICLE) = write_block,    TAG(MAIN) = write_block,       TAG(ASIDE) = write_block,
    TAG(HEADER) = write_block,     TAG(FIGURE) = write_block,     TAG(FIGCAPTION) = write_block,
    TAG(DETAILS) = write_block,    TAG(DL) = write_block,         TAG(HR) = write_block,
    TAG(FORM) = write_block,       TAG(ADDRESS) = write_block,    TAG(CENTER) = write_block,
    TAG(BR) = write_line,          TAG(DT) = write_line,          TAG(DD) = write_line,
    TAG(LI) = write_line,          TAG(SUMMARY) = write_line,     TAG(TR) = write_line,
    TAG(TD) = write_line,          TAG(TH) = write_line,          TAG(FOOTER) = write_footer,
    TAG(UL) = write_list,          TAG(OL) = write_list,          TAG(BLOCKQUOTE) = write_quote,
    TAG(TABLE) = write_table,      TAG(PRE) = write_code_block,   TAG(CODE) = write_code,
    TAG(KBD) = write_code,         TAG(SAMP) = write_code,        TAG(TT) = write_code,
    TAG(A) = write_link,           TAG(IMG) = write_image,        TAG(STRONG) = write_strong,
    TAG(DEL) = write_struck,       TAG(S) = write_struck,         TAG(STRIKE) = write_struck,
    TAG(SUP) = write_raised,       TAG(BUTTON) = write_button,    TAG(TITLE) = write_nothing,
    TAG(HEAD) = write_nothing,     TAG(SCRIPT) = write_nothing,   TAG(STYLE) = write_nothing,
    TAG(NOSCRIPT) = write_nothing, TAG(NAV) = write_nothing,      TAG(SVG) = write_nothing,
    TAG(IFRAME) = write_nothing,   TAG(SELECT) = write_nothing,
};
/* clang-format on */

static bool is_left_out(const GumboNode *node)
{
    static const char *const roles[] = {"navigation", "banner", "contentinfo", "search", NULL};
    each_string(role, roles)
        if (attribute_is(node, "role", role))
            return true;
    /* The tabs that are not in front are hidden, but are content all the same. */
    bool is_hidden = attribute(node, "hidden") || attribute_is(node, "aria-hidden", "true");
    return is_hidden && !attribute_is(node, "role", "tabpanel") &&
           !attribute_is(node, "hidden", "until-found");
}

static void write_node(struct markdown_writer *writer, const GumboNode *node)
{
    if (is_text(node))
        write_text(writer, node->v.text.text);
    else if (tag_of(node) != GUMBO_TAG_LAST && !is_left_out(node))
        (writers[tag_of(node)] ?: write_children)(writer, node);
}

static void write_page(struct markdown_writer *writer, const GumboNode *root)
{
    const GumboNode *base = NULL, *title = NULL, *content = NULL;
    find(root, GUMBO_TAG_BASE, &base);
    g_autofree char *base_url =
        base ? url_resolve(writer->base_url, attribute(base, "href") ?: "") : NULL;
    writer->base_url = base_url ?: writer->base_url;
    if (find(root, GUMBO_TAG_MAIN, &content) != 1)
        content = root;

    if (find(content, GUMBO_TAG_H1, NULL) == 0 && find(root, GUMBO_TAG_TITLE, &title) > 0) {
        g_autoptr(GString) text = one_line(writer, title);
        put_marked(writer, "# ", text, "");
        ask_for_break(writer, 2);
    }
    write_children(writer, content);
    if (writer->out->len > 0)
        g_string_append_c(writer->out, '\n');
}

static void *allocate(void *user, size_t bytes)
{
    size_t *asked = user;
    if ((*asked += bytes) > PARSER_BYTES)
        _Exit(EXIT_FAILURE);
    return g_malloc(MAX(bytes, 1));
}

static void deallocate(void *user, void *memory)
{
    g_free(memory);
}

GString *html_to_markdown(const GString *html, const char *base_url)
{
    size_t asked = 0;
    GumboOptions options = {allocate, deallocate, &asked, .tab_stop = 8,
                            .fragment_context = GUMBO_TAG_LAST};
    GumboOutput *page = gumbo_parse_with_options(&options, html->str, html->len);

    g_autoptr(GString) prefix = g_string_new(NULL);
    struct markdown_writer writer = {g_string_new(NULL), prefix, .is_fresh = true,
                                     .base_url = base_url};
    write_page(&writer, page->root);
    gumbo_destroy_output(&options, page);
    return writer.out;
}
