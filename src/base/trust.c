#include "base/trust.h"

#include "base/files.h"
#include "base/json.h"

enum {
    TRUST_VERSION = 1,
    MAX_FILE_BYTES = 16 << 20
};

char *trust_file(void)
{
    return files_data_path("trusted.json", NULL);
}

static char *digest_of(const GString *content)
{
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)content->str, content->len);
}

/* A file that is missing or damaged pins nothing. */
static yyjson_doc *load_pins(GError **error)
{
    g_autofree char *file = trust_file();
    g_autoptr(GString) text = files_read(file, MAX_FILE_BYTES, NULL);
    g_autoptr(yyjson_doc) doc = text ? json_parse(text->str, text->len, NULL) : NULL;
    if (json_integer(yyjson_doc_get_root(doc), "version", 0) > TRUST_VERSION) {
        fail(error, ERROR_STORE_ERROR, "%s was written by a newer Sluice; upgrade", file);
        return NULL;
    }
    return json_copy(yyjson_obj_get(yyjson_doc_get_root(doc), "pins")) ?: json_new("{}");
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
    g_autofree char *text =
        json_write_built(json_build(doc, "{version: %d, pins: %m}", TRUST_VERSION, pins));
    return files_write_private(file, text, strlen(text), error);
}
