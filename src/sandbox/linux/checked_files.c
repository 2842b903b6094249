#include "sandbox/linux/checked_files.h"

#include "base/text.h"
#include "platform/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 512 << 20,
    MAX_HELD = 64,
};

struct held {
    int folder, file; /* `file` is open for reading only */
    char *name;
    int number; /* -1 once the script has closed it, though it may have made a duplicate */
    bool starts_empty;
};

struct checked_files {
    checked_files_fn *check;
    void *user;
    GArray *held;
};

static void clear_held(void *data)
{
    struct held *held = data;
    fd_close(&held->folder);
    fd_close(&held->file);
    g_free(held->name);
}

struct checked_files *checked_files_new(checked_files_fn *check, void *user)
{
    struct checked_files files = {check, user, g_array_new(FALSE, FALSE, sizeof(struct held))};
    g_array_set_clear_func(files.held, clear_held);
    return g_memdup2(&files, sizeof files);
}

void checked_files_free(struct checked_files *files)
{
    if (!files)
        return;
    g_array_unref(files->held);
    g_free(files);
}

static int create_temporary(int folder, mode_t mode, char **name)
{
    g_autofree char *token = text_random_token();
    *name = g_strconcat(".sluice-", token, NULL);
    return openat(folder, *name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* The copy keeps the file's time, which git compares with those of the files in its index. */
static int put(struct checked_files *files, int source, int folder, const char *name)
{
    struct stat info;
    g_autoptr(GString) content = fd_read_all(source, MAX_FILE_BYTES, name, NULL);
    if (!content || fstat(source, &info) < 0)
        return -EFBIG;
    int result = files->check(folder, name, content, files->user);
    if (result < 0)
        return result;

    g_autofree char *temporary = NULL;
    auto_fd int copy = create_temporary(folder, 0600, &temporary);
    if (copy >= 0 && fd_write_all(copy, content->str, content->len) &&
        fchmod(copy, info.st_mode & ACCESSPERMS) == 0 &&
        futimens(copy, (struct timespec[]){info.st_atim, info.st_mtim}) == 0 &&
        renameat(folder, temporary, folder, name) == 0)
        return 0;
    result = -errno;
    unlinkat(folder, temporary, 0);
    return result;
}

int checked_files_move(struct checked_files *files, const struct place *from,
                       const struct place *to)
{
    auto_fd int source = open(own_fd_path(from->file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int result = source < 0 ? -errno : put(files, source, to->folder, to->name);
    if (result == 0)
        unlinkat(from->folder, from->name, 0);
    return result;
}

static bool copy_present(const struct place *place, int flags, int to)
{
    mode_t mode = place->info.stx_mode & ACCESSPERMS;
    if (flags & O_TRUNC)
        return fchmod(to, mode) == 0;
    auto_fd int from = open(own_fd_path(place->file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return from >= 0 && file_copy(from, to, mode);
}

int checked_files_hold(struct checked_files *files, const struct place *place, int flags,
                       mode_t mode, int number)
{
    if (files->held->len == MAX_HELD || place->folder < 0)
        return place->folder < 0 ? -EROFS : -EMFILE;
    if (place->file >= 0 && access(own_fd_path(place->file).text, W_OK) < 0)
        return -errno;
    g_autofree char *name = NULL;
    auto_fd int file = create_temporary(place->folder, mode | S_IRUSR | S_IWUSR, &name);
    if (file < 0)
        return -errno;
    int kept_flags = flags & (O_ACCMODE | O_APPEND);
    auto_fd int ours = open(own_fd_path(file).text, O_RDONLY | O_CLOEXEC);
    auto_fd int theirs = open(own_fd_path(file).text, kept_flags | O_CLOEXEC);
    if (unlinkat(place->folder, name, 0) < 0 || ours < 0 || theirs < 0 ||
        (place->file >= 0 && !copy_present(place, flags, file)))
        return -errno;
    struct held held = {fd_duplicate(place->folder), fd_steal(&ours), g_strdup(place->name), number,
                        place->file < 0 || (flags & O_TRUNC)};
    g_array_append_val(files->held, held);
    return fd_steal(&theirs);
}

bool checked_files_are_held(const struct checked_files *files)
{
    return files->held->len > 0;
}

/* A shell closes the descriptor as soon as it has duplicated it, before anything is written. */
static bool is_complete(const struct held *held, bool is_closing)
{
    struct stat info;
    bool is_empty = fstat(held->file, &info) < 0 || info.st_size == 0;
    if (is_closing)
        return !is_empty && held->starts_empty;
    bool is_open = file_is_being_written(held->file);
    fcntl(held->file, F_SETLEASE, F_UNLCK);
    return !is_open && (!is_empty || held->number < 0);
}

int checked_files_settle(struct checked_files *files, int number)
{
    int result = 0;
    for (guint i = 0; i < files->held->len;) {
        struct held *held = &g_array_index(files->held, struct held, i);
        bool is_closing = number >= 0 && held->number == number;
        if (is_complete(held, is_closing)) {
            int outcome = put(files, held->file, held->folder, held->name);
            result = is_closing ? outcome : result;
            g_array_remove_index(files->held, i);
        } else {
            held->number = is_closing ? -1 : held->number;
            i++;
        }
    }
    return result;
}
