#include "upstream/openapi/api_request.h"

#include "base/text.h"
#include "catalog/schema.h"
#include "http/client.h"
#include "upstream/openapi/param_style.h"
#include "upstream/openapi/request_body.h"

enum {
    MAX_URL_BYTES = 1 << 20
};

static const char *text_of(yyjson_val *object, const char *key)
{
    return json_string(object, key) ?: "";
}

static yyjson_val *argument_for(yyjson_val *parameter, yyjson_val *arguments)
{
    yyjson_val *value = yyjson_obj_get(arguments, text_of(parameter, "argument"));
    if (!value || yyjson_is_null(value))
        value = yyjson_obj_get(parameter, "default");
    return yyjson_is_null(value) ? NULL : value;
}

/* Encoded slashes count too, since some servers decode a path before they route it. */
static bool has_dot_segment(const char *encoded)
{
    g_autoptr(GBytes) bytes = g_uri_unescape_bytes(encoded, -1, NULL, NULL);
    gsize length = 0;
    const char *plain = bytes ? g_bytes_get_data(bytes, &length) : NULL;
    for (gsize start = 0, end = 0; start < length; start = ++end) {
        while (end < length && plain[end] != '/' && plain[end] != '\\')
            end++;
        const char *parameters = memchr(plain + start, ';', end - start);
        gsize size = parameters ? (gsize)(parameters - plain) - start : end - start;
        if ((size == 1 || size == 2) && memcmp(plain + start, "..", size) == 0)
            return true;
    }
    return false;
}

static bool append_variable(GString *out, const char *name, size_t length, yyjson_val *http,
                            yyjson_val *arguments, GError **error)
{
    size_t before = out->len;
    json_each_item(parameter, yyjson_obj_get(http, "parameters")) {
        yyjson_val *value = argument_for(parameter, arguments);
        if (!schema_lists(parameter, "in", "path") ||
            !yyjson_equals_strn(yyjson_obj_get(parameter, "name"), name, length))
            continue;
        if (value && !param_style_append(out, text_of(parameter, "name"), parameter, value, error))
            return false;
    }
    return out->len > before ||
           fail(error, ERROR_BAD_ARGUMENTS, "%.*s is part of the path, so cannot be empty",
                (int)length, name);
}

/* Fills in part of the path's template. */
static bool append_template(GString *out, const char *template, size_t length, yyjson_val *http,
                            yyjson_val *arguments, GError **error)
{
    for (const char *at = template, *end = template + length; at < end;) {
        if (*at == '{') {
            size_t span = MIN(strcspn(at + 1, "{}"), (size_t)(end - at));
            if (!append_variable(out, at + 1, span, http, arguments, error))
                return false;
            at += span + 2;
            continue;
        }
        bool is_escape = *at == '%' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2]);
        g_autofree char *literal = g_uri_escape_bytes(
            (const guint8 *)at++, 1, is_escape ? "%" : G_URI_RESERVED_CHARS_ALLOWED_IN_PATH);
        g_string_append(out, literal);
    }
    return true;
}

/* A template may have a query of its own, and a fragment that only tells it from another. */
static bool append_route(GString *url, GString *query, yyjson_val *http, yyjson_val *arguments,
                         GError **error)
{
    const char *template = text_of(http, "path");
    size_t length = strcspn(template, "?#");
    g_autoptr(GString) path = g_string_new(*template == '/' ? "" : "/");
    if (!append_template(path, template, length, http, arguments, error))
        return false;
    if (has_dot_segment(path->str))
        return fail(error, ERROR_BAD_ARGUMENTS,
                    "\".\" and \"..\" cannot be parts of a path, as they lead to another route");
    g_string_append(url, path->str);
    if (template[length] != '?')
        return true;
    g_string_append(query, query->len ? "&" : "");
    template += length + 1;
    return append_template(query, template, strcspn(template, "#"), http, arguments, error);
}

static bool add_fields(GString *fields, const char *in, const char *separator, yyjson_val *http,
                       yyjson_val *arguments, GError **error)
{
    json_each_item(parameter, yyjson_obj_get(http, "parameters"))
        if (schema_lists(parameter, "in", in) &&
            !param_style_add_field(fields, separator, text_of(parameter, "name"), parameter,
                                   argument_for(parameter, arguments), error))
            return false;
    return true;
}

static char *build_url(yyjson_val *http, const char *base_url, yyjson_val *arguments,
                       GError **error)
{
    size_t length = strcspn(base_url, "?#");
    const char *own_query = base_url + length + (base_url[length] == '?');
    g_autoptr(GString) query = g_string_new_len(own_query, strcspn(own_query, "#"));
    while (length > 0 && base_url[length - 1] == '/')
        length--;
    g_autoptr(GString) url = g_string_new_len(base_url, length);
    if (!append_route(url, query, http, arguments, error) ||
        !add_fields(query, "query", "&", http, arguments, error))
        return NULL;
    if (url->len + query->len > MAX_URL_BYTES) {
        fail(error, ERROR_BAD_ARGUMENTS, "the arguments make a URL of more than 1 MB");
        return NULL;
    }
    return g_strconcat(url->str, query->len ? "?" : "", query->str, NULL);
}

/* The first to set a header keeps it. */
static void add_header(struct api_request *message, const char *name, const char *value)
{
    if (value && !http_find_header(message->headers, name))
        text_list_take(&message->headers, g_strconcat(name, "=", value, NULL));
}

static bool add_header_parameters(struct api_request *message, yyjson_val *http,
                                  yyjson_val *arguments, GError **error)
{
    json_each_item(parameter, yyjson_obj_get(http, "parameters")) {
        yyjson_val *value = argument_for(parameter, arguments);
        if (!value || !schema_lists(parameter, "in", "header"))
            continue;
        g_autoptr(GString) text = g_string_new(NULL);
        if (!param_style_append(text, text_of(parameter, "name"), parameter, value, error))
            return false;
        for (size_t i = 0; i < text->len; i++)
            if (g_ascii_iscntrl(text->str[i]) && text->str[i] != '\t')
                return fail(error, ERROR_BAD_ARGUMENTS,
                            "%s is sent as a header, so cannot hold a control character",
                            text_of(parameter, "argument"));
        add_header(message, text_of(parameter, "name"), text->str);
    }
    return true;
}

static bool add_cookies(struct api_request *message, yyjson_val *http, yyjson_val *arguments,
                        GError **error)
{
    char **configured = http_find_header(message->headers, "Cookie");
    g_autoptr(GString) cookies = g_string_new(configured ? *configured + strlen("Cookie=") : NULL);
    if (!add_fields(cookies, "cookie", "; ", http, arguments, error))
        return false;
    if (configured) {
        g_free(*configured);
        *configured = g_strconcat("Cookie=", cookies->str, NULL);
    }
    add_header(message, "Cookie", cookies->len ? cookies->str : NULL);
    return true;
}

static bool add_body(struct api_request *message, yyjson_val *plan, yyjson_val *value,
                     GError **error)
{
    if (!plan || !value || yyjson_is_null(value))
        return true;
    message->body = g_string_new(NULL);
    g_autofree char *type = request_body_append(message->body, plan, value, error);

    /* A type that is configured for the JSON operations would make a form unreadable. */
    char **configured = http_find_header(message->headers, "Content-Type");
    if (type && configured && !schema_lists(plan, "kind", "json")) {
        g_free(*configured);
        *configured = g_strconcat("Content-Type=", type, NULL);
    }
    add_header(message, "Content-Type", type);
    return type != NULL;
}

bool api_request_build(struct api_request *message, yyjson_val *http, const char *base_url,
                       char **headers, yyjson_val *arguments, GError **error)
{
    *message = (struct api_request){
        .method = g_strdup(text_of(http, "method")),
        .url = build_url(http, base_url, arguments, error),
        .headers = g_strdupv(headers),
    };
    add_header(message, "Accept", json_string(http, "accept"));
    return message->url && add_header_parameters(message, http, arguments, error) &&
           add_cookies(message, http, arguments, error) &&
           add_body(message, yyjson_obj_get(http, "body"), yyjson_obj_get(arguments, "body"),
                    error);
}

void api_request_clear(struct api_request *message)
{
    g_free(message->method);
    g_free(message->url);
    g_strfreev(message->headers);
    if (message->body)
        g_string_free(message->body, TRUE);
}
