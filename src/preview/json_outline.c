#include "preview/json_outline.h"

#include "base/text.h"

enum {
    MOST_OUTLINES = 20000,
    MOST_KEYS = 200, /* an object with more is a map, and the rest of its members are pooled */
    MOST_CHOICES = 5,
    LONGEST_CHOICE = 24,
    MAP_FROM = 12, /* members, if all are objects with the same keys */
};

struct json_outline {
    struct json_outline *root;
    int outlines; /* in the root: how many there are */
    char *key;
    gint64 count, counts[OUTLINE_TYPES];

    GPtrArray *members;
    guint next_member; /* keys mostly come in the same order */
    struct json_outline *other_members;

    struct json_outline *items;
    gint64 shortest, longest;

    GStrv choices; /* the strings seen, while they are few */
    bool is_free_text;
};

struct json_outline *json_outline_new(void)
{
    struct json_outline *outline = g_new0(struct json_outline, 1);
    outline->root = outline;
    outline->members = g_ptr_array_new_with_free_func((GDestroyNotify)json_outline_free);
    return outline;
}

void json_outline_free(struct json_outline *root)
{
    if (!root)
        return;
    g_ptr_array_unref(root->members);
    g_clear_pointer(&root->other_members, json_outline_free);
    g_clear_pointer(&root->items, json_outline_free);
    g_strfreev(root->choices);
    g_free(root->key);
    g_free(root);
}

static struct json_outline *new_child(struct json_outline *parent)
{
    if (parent->root->outlines == MOST_OUTLINES)
        return NULL;
    parent->root->outlines++;
    struct json_outline *child = json_outline_new();
    child->root = parent->root;
    return child;
}

static struct json_outline *member_at(const struct json_outline *object, guint index)
{
    return object->members->pdata[index];
}

struct json_outline *json_outline_member(struct json_outline *object, const char *key)
{
    /* No key repeats within the first object, which may be a map of millions. */
    if (object->other_members && object->counts[OUTLINE_OBJECT] == 0)
        return object->other_members;
    guint count = object->members->len;
    for (guint tried = 0, at = object->next_member; tried < count; tried++, at++) {
        at = at < count ? at : 0;
        if (strcmp(member_at(object, at)->key, key) == 0) {
            object->next_member = at + 1;
            return member_at(object, at);
        }
    }
    struct json_outline *member = count < MOST_KEYS ? new_child(object) : NULL;
    if (member) {
        member->key = g_strdup(key);
        g_ptr_array_add(object->members, member);
        return member;
    }
    if (!object->other_members)
        object->other_members = new_child(object);
    return object->other_members;
}

struct json_outline *json_outline_items(struct json_outline *array)
{
    if (!array->items)
        array->items = new_child(array);
    return array->items;
}

static void add_choice(struct json_outline *outline, const char *text)
{
    int count = 0;
    each_string(choice, outline->choices) {
        if (strcmp(choice, text) == 0)
            return;
        count++;
    }
    outline->is_free_text = count == MOST_CHOICES || strlen(text) > LONGEST_CHOICE;
    text_list_take(&outline->choices, g_strdup(text));
}

void json_outline_add(struct json_outline *outline, enum outline_type type, const char *text,
                      gint64 length)
{
    outline->count++;
    bool is_first = outline->counts[type]++ == 0;
    if (type == OUTLINE_STRING && !outline->is_free_text)
        add_choice(outline, text);
    if (type == OUTLINE_ARRAY) {
        outline->shortest = is_first ? length : MIN(outline->shortest, length);
        outline->longest = MAX(outline->longest, length);
    }
}

const char *json_outline_first_key(const struct json_outline *outline)
{
    while (outline && outline->members->len == 0)
        outline = outline->items;
    return outline ? member_at(outline, 0)->key : NULL;
}

struct detail {
    int depth;
    guint keys;
};

static void describe(const struct json_outline *outline, struct detail detail, GString *out);

static void describe_key(const char *key, GString *out)
{
    bool is_bare = g_ascii_isalpha(*key) || *key == '_';
    for (const char *at = key; *at; at++)
        is_bare &= g_ascii_isalnum(*at) || *at == '_';
    g_string_append_printf(out, is_bare ? "%s" : "\"%s\"", key);
}

static bool is_map(const struct json_outline *object)
{
    if (object->other_members)
        return object->other_members->count > MOST_KEYS;
    if (object->members->len < MAP_FROM)
        return false;
    const char *shared = json_outline_first_key(member_at(object, 0));
    for (guint i = 0; shared && i < object->members->len; i++)
        if (g_strcmp0(json_outline_first_key(member_at(object, i)), shared) != 0)
            return false;
    return shared != NULL;
}

static void describe_object(const struct json_outline *object, struct detail detail, GString *out)
{
    guint shown =
        detail.depth < 0 ? 0 : MIN(object->members->len, is_map(object) ? 2 : detail.keys);
    g_string_append_c(out, '{');
    for (guint i = 0; i < shown; i++) {
        const struct json_outline *member = member_at(object, i);
        g_string_append(out, i ? ", " : "");
        describe_key(member->key, out);
        g_string_append(out, member->count < object->counts[OUTLINE_OBJECT] ? "?: " : ": ");
        describe(member, detail, out);
    }
    /* Pooled keys can be counted only in a single object, where none repeats. */
    gint64 pooled = object->other_members ? object->other_members->count : 0;
    bool is_exact = pooled == 0 || object->counts[OUTLINE_OBJECT] == 1;
    gint64 more = object->members->len - shown + (is_exact ? pooled : 0);
    if (more > 0 || pooled > 0)
        g_string_append_printf(out, "%s… %" G_GINT64_FORMAT "%s%s key%s", shown ? ", " : "", more,
                               is_exact ? "" : "+", shown ? " more" : "", text_plural(more));
    g_string_append_c(out, '}');
}

static void describe_array(const struct json_outline *array, struct detail detail, GString *out)
{
    g_string_append_c(out, '[');
    if (array->shortest < array->longest)
        g_string_append_printf(out, "%" G_GINT64_FORMAT "-", array->shortest);
    if (array->longest > 0) {
        g_string_append_printf(out, "%" G_GINT64_FORMAT " × ", array->longest);
        describe(detail.depth < -1 ? NULL : array->items, detail, out);
    }
    g_string_append_c(out, ']');
}

static void describe_string(const struct json_outline *string, GString *out)
{
    if (string->is_free_text ||
        string->counts[OUTLINE_STRING] < 3 * g_strv_length(string->choices)) {
        g_string_append(out, "string");
        return;
    }
    each_string(choice, string->choices)
        g_string_append_printf(out, "%s\"%s\"", choice == *string->choices ? "" : "|", choice);
}

static void describe(const struct json_outline *outline, struct detail detail, GString *out)
{
    static const char *const names[OUTLINE_TYPES] = {
        [OUTLINE_NUMBER] = "number", [OUTLINE_BOOLEAN] = "boolean", [OUTLINE_NULL] = "null"};
    size_t start = out->len;
    detail.depth--;
    for (enum outline_type type = 0; outline && type < OUTLINE_TYPES; type++) {
        if (outline->counts[type] == 0)
            continue;
        g_string_append(out, out->len > start ? "|" : "");
        if (type == OUTLINE_OBJECT)
            describe_object(outline, detail, out);
        else if (type == OUTLINE_ARRAY)
            describe_array(outline, detail, out);
        else if (type == OUTLINE_STRING)
            describe_string(outline, out);
        else
            g_string_append(out, names[type]);
    }
    g_string_append(out, out->len > start ? "" : "…");
}

char *json_outline_describe(const struct json_outline *outline, size_t max_bytes)
{
    static const struct detail details[] = {
        {32, MOST_KEYS}, {8, 100}, {6, 100}, {5, 100}, {4, 100}, {4, 40}, {3, 100},
        {3, 40},         {3, 20},  {2, 100}, {2, 40},  {2, 10},  {1, 10}, {1, 3},
    };
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(details) && (i == 0 || text->len > max_bytes); i++)
        describe(outline, details[i], g_string_truncate(text, 0));
    return text_excerpt(text->str, max_bytes);
}
