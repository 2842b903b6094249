/* Ranks tools by the weights that catalog_index.c stored, and the rarity of each word. */
#include "catalog/catalog_file.h"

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

/* The stems of words that wrap a request rather than say what it is for. Descriptions seldom have
 * them, so they would pass for rare and telling. */
static const char *const padding[] = {
    "all",    "also", "d",    "give", "help",  "just", "know",  "like",   "ll", "look",
    "m",      "more", "need", "not",  "other", "out",  "pleas", "provid", "re", "realli",
    "should", "tell", "try",  "up",   "us",    "ve",   "veri",  "want",   NULL,
};
static const float padding_worth = 0.3F;

/* The tools of all the catalogs are numbered in one series. */
struct tool_ranking {
    GPtrArray *catalogs;
    guint tool_count;
    float *scores;
    float *weights; /* of the word in hand */
    guint *holders; /* the numbers of the tools that have that word */
    guint holder_count;
};

struct tool_hit {
    float score;
    guint number;
};

static void weigh_term(struct tool_ranking *ranking, const struct catalog *catalog,
                       guint first_number, const struct term_row *term, float worth)
{
    const struct posting *postings = catalog_rows(catalog, term->postings, sizeof *postings);
    guint tool_count = catalog_count(catalog);
    for (guint i = 0; postings && i < term->postings.count; i++) {
        if (postings[i].tool >= tool_count || postings[i].weight == 0)
            return;
        guint number = first_number + postings[i].tool;
        if (ranking->weights[number] == 0)
            ranking->holders[ranking->holder_count++] = number;
        ranking->weights[number] = MAX(ranking->weights[number], worth * postings[i].weight);
    }
}

static void weigh_stem(struct tool_ranking *ranking, const struct catalog *catalog,
                       guint first_number, const char *stem)
{
    struct catalog_table table = catalog_header(catalog)->terms;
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

static void score_stem(struct tool_ranking *ranking, const char *stem)
{
    for (guint i = 0, first_number = 0; i < ranking->catalogs->len; i++) {
        weigh_stem(ranking, ranking->catalogs->pdata[i], first_number, stem);
        first_number += catalog_count(ranking->catalogs->pdata[i]);
    }

    float rarity = logf((ranking->tool_count + 1.0F) / (ranking->holder_count + 0.5F));
    float worth = g_strv_contains(padding, stem) ? padding_worth * rarity : rarity;
    for (guint i = 0; i < ranking->holder_count; i++) {
        guint number = ranking->holders[i];
        ranking->scores[number] += worth * ranking->weights[number];
        ranking->weights[number] = 0;
    }
    ranking->holder_count = 0;
}

static void score_query(struct tool_ranking *ranking, const char *query)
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

static bool is_better(struct tool_hit a, struct tool_hit b)
{
    return a.score > b.score || (a.score == b.score && a.number < b.number);
}

/* A common word matches thousands of tools, of which a few are wanted: a heap saves sorting. */
static void sift_down(struct tool_hit *heap, guint count, guint at)
{
    struct tool_hit moving = heap[at];
    for (guint child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_better(heap[child + 1], heap[child]);
        if (!is_better(heap[child], moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

GArray *catalog_search(GPtrArray *catalogs, const struct catalog_query *query, guint *rest)
{
    guint tool_count = 0;
    for (guint i = 0; i < catalogs->len; i++)
        tool_count += catalog_count(catalogs->pdata[i]);

    g_autofree float *scores = g_new0(float, tool_count + 1);
    g_autofree float *weights = g_new0(float, tool_count + 1);
    g_autofree guint *holders = g_new(guint, tool_count + 1);
    score_query(&(struct tool_ranking){catalogs, tool_count, scores, weights, holders},
                query->words);

    g_autofree struct tool_hit *heap = g_new(struct tool_hit, tool_count + 1);
    guint count = 0;
    for (guint number = 0; number < tool_count; number++)
        if (scores[number] > 0)
            heap[count++] = (struct tool_hit){scores[number], number};
    for (guint at = count / 2; at-- > 0;)
        sift_down(heap, count, at);

    GArray *tools = g_array_new(FALSE, FALSE, sizeof(struct catalog_tool));
    while (count > 0 && tools->len < query->limit) {
        struct catalog_tool tool = tool_numbered(catalogs, heap[0].number);
        heap[0] = heap[--count];
        sift_down(heap, count, 0);
        if (!query->shows || query->shows(&tool, query->user))
            g_array_append_val(tools, tool);
    }
    if (rest)
        *rest = count;
    return tools;
}
