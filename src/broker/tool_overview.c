#include "broker/tool_overview.h"

#include "base/text.h"
#include "signature/doc_comment.h"

enum {
    MIN_SHARE_BYTES = 120,
    COUNT_BYTES = 40, /* kept for saying how much was left out */
};

struct group {
    const char *start;
    int length;
    guint count;
};

/* The visible tools of one catalog. */
struct tool_groups {
    guint count, asking;
    GString *names;     /* until they are too many to show */
    GHashTable *groups; /* a set */
};

static guint hash_group(const void *data)
{
    const struct group *group = data;
    return g_string_hash(&(GString){(char *)group->start, group->length});
}

static gboolean same_group(const void *a, const void *b)
{
    const struct group *first = a, *second = b;
    return first->length == second->length &&
           memcmp(first->start, second->start, first->length) == 0;
}

static int compare_groups(const void *a, const void *b)
{
    const struct group *first = a, *second = b;
    return (int)(second->count - first->count) ?: strcmp(first->start, second->start);
}

static void count_tool(struct tool_groups *counts, const struct catalog_tool *tool, bool is_asking,
                       size_t max_bytes)
{
    counts->count++;
    counts->asking += is_asking;
    if (counts->names->len <= max_bytes) {
        g_string_append(counts->names, counts->count > 1 ? " " : "");
        doc_comment_append_prose(counts->names, tool->identifier, max_bytes);
        g_string_append(counts->names, is_asking ? "*" : "");
    }

    struct group key = {tool->identifier, 1 + strspn(tool->identifier + 1, G_CSET_a_2_z)};
    if (!g_ascii_isalnum(*key.start))
        return;
    struct group *group = g_hash_table_lookup(counts->groups, &key);
    if (!group) {
        group = g_memdup2(&key, sizeof key);
        g_hash_table_add(counts->groups, group);
    }
    group->count++;
}

static void append_groups(GString *out, const struct tool_groups *counts, size_t end)
{
    g_autoptr(GList) groups = g_list_sort(g_hash_table_get_keys(counts->groups), compare_groups);
    guint shown = 0;
    for (GList *at = groups; at; at = at->next) {
        const struct group *group = at->data;
        if (out->len + group->length + COUNT_BYTES > end)
            break;
        g_string_append_printf(out, "%s %.*s… %u", shown ? "," : "//", group->length, group->start,
                               group->count);
        shown += group->count;
    }
    if (shown > 0 && shown < counts->count)
        g_string_append_printf(out, ", %u others", counts->count - shown);
    g_string_append(out, shown ? "\n" : "");
}

static void append_remark(GString *out, const char *label, const char *prose, size_t max_bytes)
{
    if (!prose || !*prose || max_bytes < COUNT_BYTES)
        return;
    g_string_append_printf(out, "// %s", label);
    doc_comment_append_prose(out, prose, max_bytes - COUNT_BYTES / 2);
    g_string_append_c(out, '\n');
}

static void append_catalog(GString *out, const struct policy *policy, struct catalog *catalog,
                           size_t max_bytes)
{
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GHashTable) groups = g_hash_table_new_full(hash_group, same_group, g_free, NULL);
    struct tool_groups counts = {.names = names, .groups = groups};
    for (guint i = 0; i < catalog_count(catalog); i++) {
        struct catalog_tool tool = catalog_at(catalog, i);
        enum tool_class class = policy_class(policy, &tool, NULL);
        if (class != CLASS_DENY)
            count_tool(&counts, &tool, class == CLASS_ASK, max_bytes);
    }

    size_t end = out->len + max_bytes;
    g_string_append_printf(out, "// %s: %u tool%s", catalog_server(catalog), counts.count,
                           text_plural(counts.count));
    if (counts.asking > 0)
        g_string_append_printf(out, ", %u needing approval (*)", counts.asking);
    g_string_append_c(out, '\n');
    append_remark(out, "", json_string(catalog_about(catalog), "instructions"), max_bytes / 6);
    g_autoptr(GString) skipped = g_string_new(catalog_skipped(catalog));
    g_string_replace(skipped, "\n", "; ", 0);
    append_remark(out, "Skipped ", skipped->str, max_bytes / 6);

    if (out->len + names->len + strlen("// \n") > end)
        append_groups(out, &counts, end);
    else if (counts.count > 0)
        g_string_append_printf(out, "// %s\n", names->str);
}

void tool_overview_append(GString *out, const struct policy *policy, GPtrArray *catalogs,
                          size_t max_bytes)
{
    size_t end = out->len + max_bytes - MIN(max_bytes, COUNT_BYTES);
    for (guint i = 0; i < catalogs->len; i++) {
        size_t room = end - MIN(end, out->len);
        if (room < MIN_SHARE_BYTES) {
            g_string_append_printf(out, "// %u more server%s\n", catalogs->len - i,
                                   text_plural(catalogs->len - i));
            return;
        }
        /* Most servers need less than an even share, and leave the rest to those after them. */
        size_t share = 2 * room / (catalogs->len - i + 1);
        append_catalog(out, policy, catalogs->pdata[i], MAX(share, MIN_SHARE_BYTES));
    }
}
