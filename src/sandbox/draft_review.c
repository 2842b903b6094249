#include "sandbox/draft_changes.h"

#include "base/fd.h"
#include "base/text.h"
#include "sandbox/path.h"
#include "sandbox/utility.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    MAX_COMPARED_FILES = 1000,
    MAX_COMPARED_BYTES = 8 << 20, /* of one file */
    MAX_DIFF_BYTES = 32 << 20,
};

static bool is_file(const char *fingerprint)
{
    return g_str_has_prefix(fingerprint, "file ");
}

static bool is_too_large(int fd)
{
    struct stat info;
    return fstat(fd, &info) < 0 || info.st_size > MAX_COMPARED_BYTES;
}

static int open_side(int folder, const char *path, const char *fingerprint)
{
    return is_file(fingerprint) ? path_open(folder, path, O_RDONLY | O_NONBLOCK)
                                : open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void append_lines(GString *diff, const struct layer *layer, const struct change *change,
                         const char *name)
{
    const char *path = change->entry->path;
    auto_fd int before = open_side(layer->lower, path, change->base);
    auto_fd int after = open_side(layer->upper, path, change->drafted);
    if (is_too_large(before) || is_too_large(after)) {
        g_string_append(diff, "too large to compare\n");
        return;
    }
    g_autofree char *old =
        is_file(change->base) ? g_strconcat("a/", name, NULL) : g_strdup("/dev/null");
    g_autofree char *new =
        is_file(change->drafted) ? g_strconcat("b/", name, NULL) : g_strdup("/dev/null");
    char *argv[] = {"diff", "-u", "-L", old, "-L", new, "-", "/dev/fd/3", NULL};
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) lines = utility_output(argv, (int[]){before, after}, 2, &error);
    if (lines)
        g_string_append_len(diff, lines->str, lines->len);
    else
        g_string_append_printf(diff, "not compared: %s\n", error->message);
}

/* A fingerprint less its digest: "file 644", "link TARGET", "folder". */
static char *sort_of(const char *fingerprint)
{
    return g_strndup(fingerprint, is_file(fingerprint)
                                      ? (size_t)(strrchr(fingerprint, ' ') - fingerprint)
                                      : strlen(fingerprint));
}

static void append_change(GString *diff, const struct layer *layer, const struct change *change,
                          bool may_compare)
{
    g_autofree char *name = text_excerpt(change->entry->path, PATH_MAX);
    g_autofree char *old_sort = sort_of(change->base);
    g_autofree char *new_sort = sort_of(change->drafted);
    g_string_append_printf(diff, "diff --git a/%s b/%s\n", name, name);
    if (!g_str_equal(old_sort, new_sort))
        g_string_append_printf(diff, "was %s, now %s\n", old_sort, new_sort);

    /* What the user has put there since may be something that scripts are not to see. */
    g_autofree char *present = layer_fingerprint(layer->lower, change->entry->path);
    if (g_strcmp0(present, change->base) != 0)
        g_string_append(diff, "not compared: it has changed in the project too\n");
    else if (!may_compare)
        g_string_append(diff, "not compared: the diff is too long\n");
    else if (is_file(change->base) || is_file(change->drafted))
        append_lines(diff, layer, change, name);
}

struct draft_review *draft_review(struct draft *draft, GError **error)
{
    /* Another run may have joined or ended since this one did. */
    g_autoptr(Changes) changes = draft_load(draft, error) ? changes_find(draft, error) : NULL;
    if (!changes || (draft->is_joined && !draft_save(draft, error)))
        return NULL;

    struct draft_review *review = g_new(struct draft_review, 1);
    *review = (struct draft_review){0, g_string_new("draft holds "), g_string_new(NULL)};
    changes_describe(changes, review->summary);
    for (guint i = 0; i < changes->list->len; i++) {
        const struct change *change = &g_array_index(changes->list, struct change, i);
        if (change_is_listed(change))
            append_change(review->diff, &changes->layer, change,
                          ++review->change_count <= MAX_COMPARED_FILES &&
                              review->diff->len < MAX_DIFF_BYTES);
    }
    return review;
}

void draft_review_free(struct draft_review *review)
{
    g_string_free(review->summary, TRUE);
    g_string_free(review->diff, TRUE);
    g_free(review);
}
