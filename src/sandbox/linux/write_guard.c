#include "sandbox/linux/write_guard.h"

#include "base/files.h"
#include "base/text.h"
#include "platform/folder.h"
#include "platform/path_linux.h"
#include "sandbox/linux/runner_protocol.h"
#include "sandbox/plan.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    MAX_NAMED_REFUSALS = 5,
    MAX_COUNTED_REFUSALS = 10000,
    MAX_SHOWN_PATH_BYTES = 200,
};

/* A folder that the plan shows writable. */
struct writable {
    const char *path;
    int fd;
    guint64 mount;
    enum step_kind kind;
};

struct write_guard {
    struct write_rules *rules;
    GArray *writables; /* parents first */
    int lock;
    GHashTable *refused; /* paths */
    const char *latest_reason;
};

static struct writable *writable_at(const struct write_guard *guard, guint index)
{
    return &g_array_index(guard->writables, struct writable, index);
}

static void add_writable(struct write_guard *guard, const struct plan_step *step)
{
    struct statx info;
    auto_fd int fd = path_open(AT_FDCWD, step->target, O_PATH);
    if (statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &info) < 0 ||
        !(info.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return;

    /* Of two steps at one path, only the later shows. */
    guint count = guard->writables->len;
    if (count > 0 && writable_at(guard, count - 1)->mount == info.stx_mnt_id)
        g_array_set_size(guard->writables, count - 1);
    struct writable writable = {step->target, fd_steal(&fd), info.stx_mnt_id, step->kind};
    g_array_append_val(guard->writables, writable);
}

static void clear_writable(void *data)
{
    struct writable *writable = data;
    fd_close(&writable->fd);
}

struct write_guard *write_guard_new(GVariant *plan, int lock)
{
    struct write_guard *guard = g_new(struct write_guard, 1);
    *guard = (struct write_guard){
        write_rules_new(plan),
        g_array_new(FALSE, FALSE, sizeof(struct writable)),
        lock,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_array_set_clear_func(guard->writables, clear_writable);
    for (struct plan_step step = {0}; plan_next(plan, &step);)
        if (step.kind == STEP_SCRATCH || step.kind == STEP_CACHE || step.kind == STEP_LAYER ||
            step.kind == STEP_WRITE || step.kind == STEP_DRAFT)
            add_writable(guard, &step);
    return guard;
}

void write_guard_free(struct write_guard *guard)
{
    if (!guard)
        return;
    write_rules_free(guard->rules);
    g_array_unref(guard->writables);
    g_hash_table_unref(guard->refused);
    g_free(guard);
}

void write_guard_lock(struct write_guard *guard, bool renames)
{
    flock(guard->lock, renames ? LOCK_EX : LOCK_SH);
}

void write_guard_unlock(struct write_guard *guard)
{
    flock(guard->lock, LOCK_UN);
}

static int refuse(struct write_guard *guard, const char *path, const struct write_refusal *refusal)
{
    guint count = g_hash_table_size(guard->refused);
    char *subject = g_strndup(path, refusal->length);
    if (count == MAX_COUNTED_REFUSALS) {
        g_free(subject);
    } else if (g_hash_table_add(guard->refused, subject) && count < MAX_NAMED_REFUSALS) {
        g_autofree char *shown = text_excerpt(subject, MAX_SHOWN_PATH_BYTES);
        report_note("refused: %s: %s", shown,
                    refusal->reason == guard->latest_reason ? "likewise" : refusal->reason);
        guard->latest_reason = refusal->reason;
    }
    return -EROFS;
}

void write_guard_finish(struct write_guard *guard)
{
    guint count = g_hash_table_size(guard->refused);
    if (count > MAX_NAMED_REFUSALS)
        report_note("refused: %u%s more protected path%s", count - MAX_NAMED_REFUSALS,
                    count == MAX_COUNTED_REFUSALS ? " or" : "",
                    text_plural(count - MAX_NAMED_REFUSALS));
}

static int judge(struct write_guard *guard, enum write_kind kind, const char *path,
                 enum file_type type)
{
    struct write_refusal refusal;
    return write_rules_allow(guard->rules, &(struct write){kind, path, type}, &refusal)
               ? 0
               : refuse(guard, path, &refusal);
}

static enum file_type type_of(mode_t mode)
{
    return S_ISREG(mode)   ? FILE_IS_REGULAR
           : S_ISDIR(mode) ? FILE_IS_FOLDER
           : S_ISLNK(mode) ? FILE_IS_LINK
                           : FILE_IS_SPECIAL;
}

/* Scratch, a cache or a draft, which no tool of the user's reads. It is known by its mount, since a
 * script can give the project another path by renaming a scratch folder above it. */
static bool is_scripts_own(const struct write_guard *guard, const struct place *place)
{
    for (guint i = 0; i < guard->writables->len; i++)
        if (writable_at(guard, i)->mount == place->info.stx_mnt_id)
            return writable_at(guard, i)->kind != STEP_WRITE;
    return false;
}

/* Whether the path is in a folder that is still where the plan put it, so that the rules know it.
 */
static bool is_where_planned(const struct write_guard *guard, const char *path)
{
    char now[PATH_MAX];
    for (guint i = guard->writables->len; i-- > 0;) {
        const struct writable *writable = writable_at(guard, i);
        if (files_is_within(path, writable->path))
            return (writable->kind == STEP_WRITE || writable->kind == STEP_DRAFT) &&
                   own_fd_locate(writable->fd, now) > 0 && g_str_equal(now, writable->path);
    }
    return false;
}

static int locate(const struct write_guard *guard, const struct place *place, char path[PATH_MAX])
{
    int length = own_fd_locate(place->file >= 0 ? place->file : place->folder, path);
    if (length < 0)
        return length;
    if (place->file < 0 &&
        snprintf(path + length, PATH_MAX - length, "/%s", place->name) >= PATH_MAX - length)
        return -ENAMETOOLONG;
    return is_where_planned(guard, path) ? 0 : -EROFS;
}

/* What the user has linked to from a protected name is read as that name. */
static int check_links(struct write_guard *guard, const struct place *place)
{
    int result = 0;
    for (guint i = 0; place->links && i < place->links->len && result == 0; i++)
        result = judge(guard, WRITE_CONTENT, place->links->pdata[i], FILE_IS_LINK);
    return result;
}

static int check(struct write_guard *guard, const struct place *place, enum write_kind kind,
                 mode_t mode)
{
    if (is_scripts_own(guard, place))
        return 0;
    char path[PATH_MAX];
    return locate(guard, place, path) ?: check_links(guard, place)
                                      ?: judge(guard, kind, path, type_of(mode));
}

int write_guard_check_new(struct write_guard *guard, const struct place *place, mode_t type)
{
    return check(guard, place, WRITE_CREATE, type);
}

int write_guard_check(struct write_guard *guard, const struct place *place, enum write_kind kind)
{
    /* Devices, pipes and files with no name hold nothing that another program would read later. */
    mode_t mode = place->info.stx_mode;
    bool is_transient = place->info.stx_nlink == 0 || S_ISCHR(mode) || S_ISFIFO(mode);
    return is_transient && kind != WRITE_REMOVE ? 0 : check(guard, place, kind, mode);
}

struct move {
    struct write_guard *guard;
    GString *from, *to;
};

static int check_moved_contents(struct move *move, int parent, const char *name);

static int check_moved_entry(struct move *move, int folder, const struct folder_entry *entry)
{
    size_t from_length = move->from->len, to_length = move->to->len;
    g_string_append(g_string_append_c(move->from, '/'), entry->name);
    g_string_append(g_string_append_c(move->to, '/'), entry->name);
    int result = judge(move->guard, WRITE_REMOVE, move->from->str, entry->type)
                     ?: judge(move->guard, WRITE_CREATE, move->to->str, entry->type);
    if (result == 0 && entry->type == FILE_IS_FOLDER)
        result = check_moved_contents(move, folder, entry->name);
    g_string_truncate(move->from, from_length);
    g_string_truncate(move->to, to_length);
    return result;
}

static int check_moved_contents(struct move *move, int parent, const char *name)
{
    if (write_rules_ignore_move(move->guard->rules, move->from->str, move->to->str))
        return 0;
    auto_fd int folder = move->from->len < PATH_MAX ? path_open(parent, name, O_PATH) : -1;
    g_autoptr(GPtrArray) entries = folder < 0 ? NULL : folder_list(folder);
    if (!entries)
        return refuse(move->guard, move->from->str,
                      &(struct write_refusal){move->from->len,
                                              "a folder that cannot be listed cannot be moved, "
                                              "since it may hold protected files"});
    int result = 0;
    for (guint i = 0; i < entries->len && result == 0; i++)
        result = check_moved_entry(move, folder, entries->pdata[i]);
    return result;
}

int write_guard_check_move(struct write_guard *guard, const struct place *from,
                           const struct place *to)
{
    if (is_scripts_own(guard, from) && is_scripts_own(guard, to))
        return 0;
    char from_path[PATH_MAX], to_path[PATH_MAX];
    mode_t mode = from->info.stx_mode;
    int result = locate(guard, from, from_path) ?: locate(guard, to, to_path)
                 ?: check_links(guard, from)    ?: check_links(guard, to)
                 ?: judge(guard, WRITE_REMOVE, from_path, type_of(mode))
                 ?: judge(guard, to->file < 0 ? WRITE_CREATE : WRITE_REPLACE, to_path, type_of(mode));
    if (result < 0 || !S_ISDIR(mode))
        return result;
    g_autoptr(GString) old = g_string_new(from_path), new = g_string_new(to_path);
    return check_moved_contents(&(struct move){guard, old, new}, from->file, ".");
}
