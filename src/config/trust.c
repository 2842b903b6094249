#include "config/trust.h"

#include "base/files.h"
#include "base/seal.h"

static const struct seal_format format = {
    1, 16 << 20, "run `sluice trust` again in each project whose .sluice.json is now ignored"};

char *trust_file(void)
{
    return files_data_path("trusted.json", NULL);
}

static char *digest_of(const GString *content)
{
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)content->str, content->len);
}

bool trust_check(GError **error)
{
    g_autofree char *file = trust_file();
    g_autoptr(yyjson_doc) doc = NULL;
    return seal_load(&format, file, &doc, error);
}

/* Whatever can still be read of a damaged file is safe to use: a damaged pin fits no file. */
static yyjson_doc *load_pins(GError **error)
{
    g_autofree char *file = trust_file();
    g_autoptr(yyjson_doc) doc = NULL;
    g_autoptr(GError) fault = NULL;
    if (!seal_load(&format, file, &doc, &fault) && !error_is(fault, ERROR_STORE_DAMAGED)) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return NULL;
    }
    yyjson_val *pins = yyjson_obj_get(yyjson_doc_get_root(doc), "pins");
    return yyjson_is_obj(pins) ? json_copy(pins) : json_new("{}");
}

bool trust_is_pinned(const char *path, const GString *content)
{
    g_autoptr(yyjson_doc) pins = load_pins(NULL);
    g_autofree char *digest = digest_of(content);
    return g_strcmp0(json_string(yyjson_doc_get_root(pins), path), digest) == 0;
}

bool trust_pin(const char *path, const GString *content, GError **error)
{
    g_autoptr(yyjson_doc) old = load_pins(error);
    if (!old)
        return false;

    g_autofree char *digest = content ? digest_of(content) : NULL;
    g_autoptr(yyjson_mut_doc) doc = yyjson_doc_mut_copy(old, NULL);
    yyjson_mut_val *pins = yyjson_mut_doc_get_root(doc);
    yyjson_mut_obj_remove_key(pins, path);
    json_add(doc, pins, "{%s: %s}", path, digest);

    g_autofree char *file = trust_file();
    return seal_save(&format, file, doc, json_build(doc, "{pins: %m}", pins), error);
}
