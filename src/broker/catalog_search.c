/* Ranks tools by the weights that catalog_index.c stored, and the rarity of each word. */
#include "broker/catalog_file.h"

#include "base/text.h"
#include "base/words.h"

#include <math.h>

enum {
    MAX_QUERY_BYTES = 2000,
    MAX_QUERY_WORDS = 64,
    MIN_PREFIX_BYTES = 4,
    MAX_LONGER_STEMS = 64, /* for one word, in one catalog */
};

/* What a stem is worth that only begins the query's, or begins with it: "repo", "repositori". */
static const float partial_worth = 0.6F;

/* The tools of all the catalogs are numbered in one series. */
struct ranking {
    GPtrArray *catalogs;
    guint tool_count;
    float *scores;
    float *weights;  /* of the word in hand */
    GArray *holders; /* the numbers of the tools that have that word */
};

struct hit {
    float score;
    guint number;
};

static void weigh_term(struct ranking *ranking, const struct catalog *catalog, guint first_number,
                       const struct term_row *term, float worth)
{
    const struct posting *postings = catalog_rows(catalog, term->postings, sizeof *postings);
    guint tool_count = catalog_count(catalog);
    for (guint i = 0; postings && i < term->postings.count; i++) {
        if (postings[i].tool >= tool_count)
            return;
        guint number = first_number + postings[i].tool;
        if (ranking->weights[number] == 0)
            g_array_append_val(ranking->holders, number);
        ranking->weights[number] = MAX(ranking->weights[number], worth * postings[i].weight);
    }
}

static void weigh_stem(struct ranking *ranking, const struct catalog *catalog, guint first_number,
                       const char *stem)
{
    struct table table = catalog_header(catalog)->terms;
    const struct term_row *terms = catalog_rows(catalog, table, sizeof *terms);
    size_t length = strlen(stem);

    guint start = catalog_seek(catalog, table, sizeof *terms, stem);
    for (guint i = start; i < MIN(table.count, start + MAX_LONGER_STEMS); i++) {
        const char *other = catalog_text(catalog, terms[i].stem);
        if (!g_str_has_prefix(other, stem) || (other[length] && length < MIN_PREFIX_BYTES))
            break;
        weigh_term(ranking, catalog, first_number, &terms[i], other[length] ? partial_worth : 1);
    }

    g_autofree char *prefix = g_strdup(stem);
    while (length > MIN_PREFIX_BYTES) {
        prefix[--length] = '\0';
        guint at = catalog_seek(catalog, table, sizeof *terms, prefix);
        if (at < table.count && g_str_equal(catalog_text(catalog, terms[at].stem), prefix))
            weigh_term(ranking, catalog, first_number, &terms[at], partial_worth);
    }
}

static void score_stem(struct ranking *ranking, const char *stem)
{
    for (guint i = 0, first_number = 0; i < ranking->catalogs->len; i++) {
        weigh_stem(ranking, ranking->catalogs->pdata[i], first_number, stem);
        first_number += catalog_count(ranking->catalogs->pdata[i]);
    }

    float rarity = logf((ranking->tool_count + 1.0F) / (ranking->holders->len + 0.5F));
    for (guint i = 0; i < ranking->holders->len; i++) {
        guint number = g_array_index(ranking->holders, guint, i);
        ranking->scores[number] += rarity * ranking->weights[number];
        ranking->weights[number] = 0;
    }
    g_array_set_size(ranking->holders, 0);
}

static void score_query(struct ranking *ranking, const char *query)
{
    g_autofree char *start = g_strndup(query, text_cut(query, strlen(query), MAX_QUERY_BYTES));
    g_auto(GStrv) stems = words_stems(start);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **stem = stems; *stem && g_hash_table_size(seen) < MAX_QUERY_WORDS; stem++)
        if (g_hash_table_add(seen, *stem))
            score_stem(ranking, *stem);
}

static struct catalog_tool tool_numbered(GPtrArray *catalogs, guint number)
{
    struct catalog **catalog = (struct catalog **)catalogs->pdata;
    for (; number >= catalog_count(*catalog); catalog++)
        number -= catalog_count(*catalog);
    return catalog_at(*catalog, number);
}

static int compare_hits(const void *a, const void *b)
{
    float first = ((const struct hit *)a)->score, second = ((const struct hit *)b)->score;
    return (first < second) - (first > second);
}

GArray *catalog_search(GPtrArray *catalogs, const char *query, catalog_filter_fn *shows, void *user)
{
    guint tool_count = 0;
    for (guint i = 0; i < catalogs->len; i++)
        tool_count += catalog_count(catalogs->pdata[i]);

    g_autofree float *scores = g_new0(float, tool_count + 1);
    g_autofree float *weights = g_new0(float, tool_count + 1);
    g_autoptr(GArray) holders = g_array_new(FALSE, FALSE, sizeof(guint));
    score_query(&(struct ranking){catalogs, tool_count, scores, weights, holders}, query);

    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(struct hit));
    for (guint number = 0; number < tool_count; number++)
        if (scores[number] > 0)
            g_array_append_vals(hits, &(struct hit){scores[number], number}, 1);
    g_array_sort(hits, compare_hits); /* which is stable */

    GArray *tools = g_array_sized_new(FALSE, FALSE, sizeof(struct catalog_tool), hits->len);
    for (guint i = 0; i < hits->len; i++) {
        guint number = g_array_index(hits, struct hit, i).number;
        struct catalog_tool tool = tool_numbered(catalogs, number);
        if (!shows || shows(&tool, user))
            g_array_append_val(tools, tool);
    }
    return tools;
}
