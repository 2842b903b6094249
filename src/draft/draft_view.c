/* The project as a run of a draft sees it, for the code that reads on that run's behalf. */
#include "draft/draft_internal.h"

#include "access/file_view.h"
#include "base/text.h"
#include "draft/overlay.h"
#include "platform/file.h"
#include "platform/path.h"

static int open_layer(const struct draft *draft, GError **error)
{
    if (!draft->project) {
        fail(error, ERROR_STORE_DAMAGED, "%s/draft.json is damaged", draft->folder);
        return -1;
    }
    int upper = file_open(draft->layer_folder, FILE_FOLDER);
    if (upper < 0)
        fail_errno(error, ERROR_FAILED, "cannot open the draft");
    return upper;
}

/* `absolute` is canonical. Returns what follows the project's folder in it, or NULL. */
static const char *within_project(const struct draft *draft, const char *absolute)
{
    size_t length = strlen(draft->project);
    bool is_within = absolute && g_str_has_prefix(absolute, draft->project);
    return is_within && absolute[length] == '/' ? absolute + length + 1 : NULL;
}

int draft_open_file(const struct draft *draft, const struct file_view *view, const char *path,
                    GError **error)
{
    auto_fd int upper = open_layer(draft, error);
    if (upper < 0)
        return -1;
    g_autofree char *name = text_excerpt(path, 200);
    g_autofree char *as_written = g_canonicalize_filename(path, file_view_folder(view));
    g_autofree char *real = path_real(as_written);

    each_string(absolute, ((char *[]){as_written, real, NULL})) {
        const char *relative = within_project(draft, absolute);
        if (!relative || !file_view_shows(view, absolute))
            continue;
        switch (overlay_cover(upper, relative)) {
        case COVER_NONE:
            continue;
        case COVER_FILE: {
            int fd = file_open_beneath(upper, relative, FILE_READ);
            if (fd < 0)
                fail_errno(error, ERROR_FAILED, "cannot open %s", name);
            return fd;
        }
        case COVER_GONE:
            fail(error, ERROR_NOT_FOUND, "cannot open %s: it is not in the draft", name);
            return -1;
        case COVER_OTHER:
            fail(error, ERROR_CONFLICT,
                 "%s leads through a link or special file that the draft made; "
                 "read it with the language's own functions",
                 name);
            return -1;
        }
    }
    return file_view_open(view, path, error);
}

bool draft_check_names(const struct draft *draft, GError **error)
{
    auto_fd int upper = open_layer(draft, error);
    if (upper < 0)
        return false;
    auto_fd int lower = file_open_direct(draft->project, FILE_FOLDER);
    g_autoptr(GPtrArray) entries = overlay_list(&(struct overlay){upper, lower}, error);
    for (guint i = 0; entries && i < entries->len; i++) {
        const struct overlay_entry *entry = entries->pdata[i];
        if (entry->kind == ENTRY_GONE ||
            (entry->kind == ENTRY_FILE && overlay_changed_us(lower, entry->path) == 0))
            return fail(error, ERROR_CONFLICT,
                        "the draft has added or removed files, which ctx.files cannot see; "
                        "list them with the language's own functions");
    }
    return entries;
}
