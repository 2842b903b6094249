#include "broker/remembered.h"

#include "base/fd.h"
#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>

enum {
    FORMAT_VERSION = 1,
    MAX_FILE_BYTES = 64 << 20,
};

char *remembered_file(void)
{
    return files_data_path("classes.json", NULL);
}

GHashTable *remembered_changes(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void remembered_change(GHashTable *changes, const char *name, enum tool_class class,
                       const char *digest)
{
    struct remembered *answer = g_new0(struct remembered, 1);
    answer->class = class;
    g_strlcpy(answer->digest, digest ? digest : "", sizeof answer->digest);
    g_hash_table_replace(changes, g_strdup(name), answer);
}

static bool read_answers(GHashTable *answers, GError **error)
{
    g_autofree char *path = remembered_file();
    g_autoptr(GError) fault = NULL;
    g_autoptr(GString) text = files_read(path, MAX_FILE_BYTES, &fault);
    if (error_is(fault, ERROR_NOT_FOUND))
        return true;
    g_autoptr(yyjson_doc) doc = text ? json_parse_relaxed(text->str, text->len, &fault) : NULL;
    if (!doc)
        return fail(error, ERROR_STORE_ERROR, "%s: %s; mend or delete it", path, fault->message);
    yyjson_val *root = yyjson_doc_get_root(doc);
    if (json_integer(root, "version", FORMAT_VERSION) > FORMAT_VERSION)
        return fail(error, ERROR_STORE_ERROR, "a newer Sluice wrote %s; upgrade this one", path);

    json_each_member(name, answer, yyjson_obj_get(root, "tools"))
        for (enum tool_class class = CLASS_READ; class <= CLASS_ALLOW; class ++)
            if (g_strcmp0(json_string(answer, "class"), tool_class_names[class]) == 0)
                remembered_change(answers, name, class, json_string(answer, "digest"));
    return true;
}

GHashTable *remembered_load(void)
{
    GHashTable *answers = remembered_changes();
    read_answers(answers, NULL);
    return answers;
}

static bool write_answers(GHashTable *answers, GError **error)
{
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *tools = yyjson_mut_obj(doc);
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(answers), (GCompareFunc)strcmp);
    for (GList *name = names; name; name = name->next) {
        const struct remembered *answer = g_hash_table_lookup(answers, name->data);
        if (answer->class <= CLASS_ALLOW)
            json_add(doc, tools, "{%s: {class: %s, digest: %s}}", name->data,
                     tool_class_names[answer->class], answer->digest);
    }
    g_autofree char *text =
        json_write_built(json_build(doc, "{version: %d, tools: %m}", FORMAT_VERSION, tools));
    g_autofree char *path = remembered_file();
    return files_write_private(path, text, strlen(text), error);
}

bool remembered_save(GHashTable *changes, GError **error)
{
    /* The file is replaced, so the lock that orders two savers is its folder's. */
    g_autofree char *folder = files_data_path(NULL);
    if (!files_make_folder(folder, error))
        return false;
    auto_fd int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return fail_errno(error, ERROR_STORE_ERROR, "cannot lock %s", folder);

    g_autoptr(GHashTable) answers = remembered_changes();
    if (!read_answers(answers, error))
        return false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, changes);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);) {
        const struct remembered *answer = value;
        remembered_change(answers, name, answer->class, answer->digest);
    }
    return write_answers(answers, error);
}
