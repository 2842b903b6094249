#include "policy/grants.h"

#include "base/files.h"
#include "base/seal.h"
#include "base/text.h"
#include "platform/file.h"
#include "platform/lock.h"

const char *const grant_kind_names[] = {"tool", "host", NULL};

static const struct seal_format format = {1, 16 << 20, "delete it, and answer again when asked"};

static void grant_free(void *data)
{
    g_autofree struct grant *grant = data;
    g_free(grant->name);
    g_free(grant->digest);
}

GPtrArray *grants_new(void)
{
    return g_ptr_array_new_with_free_func(grant_free);
}

const struct grant *grants_find(const GPtrArray *grants, enum grant_kind kind, const char *name)
{
    each_grant(grant, grants)
        if (grant->kind == kind && g_str_equal(grant->name, name))
            return grant;
    return NULL;
}

static bool drop(GPtrArray *grants, enum grant_kind kind, const char *name)
{
    return g_ptr_array_remove(grants, (void *)grants_find(grants, kind, name));
}

void grants_add(GPtrArray *grants, enum grant_kind kind, const char *name, const char *digest)
{
    struct grant *grant = g_new(struct grant, 1);
    *grant = (struct grant){kind, g_strdup(name), g_strdup(digest)};
    drop(grants, kind, name);
    g_ptr_array_add(grants, grant);
}

void grants_add_all(GPtrArray *grants, const GPtrArray *more)
{
    each_grant(grant, more)
        grants_add(grants, grant->kind, grant->name, grant->digest);
}

void grants_widen(const GPtrArray *grants, struct config *config)
{
    each_grant(grant, grants)
        if (grant->kind == GRANTED_HOST)
            text_list_take(&config->sandbox.network, g_strdup(grant->name));
}

char *grants_file(const struct project *project)
{
    g_autofree char *key = project_key(project);
    g_autofree char *name = g_strconcat(key, ".json", NULL);
    return files_data_path("grants", name, NULL);
}

GPtrArray *grants_load(const struct project *project, GError **error)
{
    g_autofree char *path = grants_file(project);
    g_autoptr(yyjson_doc) doc = NULL;
    if (!seal_load(&format, path, &doc, error))
        return NULL;
    GPtrArray *grants = grants_new();
    json_each_item(item, yyjson_obj_get(yyjson_doc_get_root(doc), "grants"))
        for (enum grant_kind kind = 0; grant_kind_names[kind]; kind++)
            if (json_string(item, grant_kind_names[kind]))
                grants_add(grants, kind, json_string(item, grant_kind_names[kind]),
                           json_string(item, "digest"));
    return grants;
}

static bool write_grants(const struct project *project, const GPtrArray *grants, GError **error)
{
    g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *list = yyjson_mut_arr(doc);
    each_grant(grant, grants)
        yyjson_mut_arr_append(list,
                              json_build(doc, "{%s: %s, digest: %s}", grant_kind_names[grant->kind],
                                         grant->name, grant->digest));
    g_autofree char *path = grants_file(project);
    return seal_save(&format, path, doc, json_build(doc, "{grants: %m}", list), error);
}

/* A file is replaced, so the lock that orders two savers is its folder's. */
static bool lock_folder(int *lock, GError **error)
{
    g_autofree char *folder = files_data_path("grants", NULL);
    if (!files_make_folder(folder, error))
        return false;
    *lock = file_open(folder, FILE_READ | FILE_FOLDER);
    return (*lock >= 0 && lock_take(*lock, LOCK_EXCLUSIVE, LOCK_WAIT_FOREVER)) ||
           fail_errno(error, ERROR_STORE_ERROR, "cannot lock %s", folder);
}

bool grants_save(const struct project *project, const GPtrArray *more, GError **error)
{
    auto_fd int lock = -1;
    g_autoptr(GPtrArray) grants = lock_folder(&lock, error) ? grants_load(project, error) : NULL;
    if (!grants)
        return false;
    grants_add_all(grants, more);
    return write_grants(project, grants, error);
}

bool grants_withdraw(const struct project *project, const char *name, GError **error)
{
    auto_fd int lock = -1;
    g_autoptr(GPtrArray) grants = lock_folder(&lock, error) ? grants_load(project, error) : NULL;
    if (!grants)
        return false;
    bool was_granted = false;
    for (enum grant_kind kind = 0; grant_kind_names[kind]; kind++)
        was_granted |= drop(grants, kind, name);
    if (!was_granted)
        return fail(error, ERROR_NOT_FOUND,
                    "%s is not granted in this project; `sluice approve --granted` lists what is",
                    name);
    return write_grants(project, grants, error);
}
