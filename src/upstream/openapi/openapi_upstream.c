/* An HTTP API as a kind of upstream. */
#include "upstream/upstream.h"

#include "base/files.h"
#include "base/text.h"
#include "catalog/schema.h"
#include "http/url.h"
#include "platform/file.h"
#include "upstream/config_entry.h"
#include "upstream/http_probe.h"
#include "upstream/openapi/api_request.h"
#include "upstream/openapi/api_response.h"
#include "upstream/openapi/description.h"

enum {
    MAX_REDIRECTS = 5
};

/* Counted: each exchange and each loading holds a reference. */
struct api {
    const struct mcp_endpoint *endpoint; /* its name, headers, proxy and CA */
    char *spec;                          /* a URL, or an absolute path */
    char *base_url;
    struct cancel closing;
};

/* One request, with its retries. */
struct api_exchange {
    struct api *api;
    struct api_request message;
    struct http_request request;
    gint64 deadline_ms;
    int attempts;
    struct timer pause;
    struct cancel cancel; /* fired by either hook */
    struct cancel_hook asked, closed;
    http_response_fn *on_done;
    void *user;
};

static void api_clear(void *data)
{
    struct api *api = data;
    g_clear_pointer(&api->endpoint, mcp_endpoint_unref);
    g_free(api->spec);
    g_free(api->base_url);
}

static void api_unref(struct api *api)
{
    g_rc_box_release_full(api, api_clear);
}

static bool is_url(const char *spec)
{
    return g_ascii_strncasecmp(spec, "http://", 7) == 0 ||
           g_ascii_strncasecmp(spec, "https://", 8) == 0;
}

static void on_exchange_answered(const struct http_response *response, void *user);

static void exchange_send(void *data)
{
    struct api_exchange *exchange = data;
    timer_stop(&exchange->pause);
    exchange->attempts++;
    exchange->request.timeout_ms = MAX(exchange->deadline_ms - clock_steady_ms(), 1);
    http_send(&exchange->request, on_exchange_answered, exchange);
}

static void on_exchange_answered(const struct http_response *response, void *user)
{
    struct api_exchange *exchange = user;
    gint64 delay_ms = http_retry_delay_ms(response, exchange->attempts);
    if (exchange->request.is_repeatable && delay_ms >= 0 && cancel_check(&exchange->cancel, NULL) &&
        clock_steady_ms() + delay_ms < exchange->deadline_ms) {
        timer_start(&exchange->pause, delay_ms, exchange_send, exchange);
        return;
    }
    cancel_unhook(&exchange->asked);
    cancel_unhook(&exchange->closed);
    exchange->on_done(response, exchange->user);
    api_request_clear(&exchange->message);
    api_unref(exchange->api);
    g_free(exchange);
}

/* During a pause, the next attempt is brought forward: it fails without being sent. */
static void on_exchange_cancelled(void *data)
{
    struct api_exchange *exchange = data;
    cancel_fire(&exchange->cancel);
    if (exchange->pause.handle)
        timer_start(&exchange->pause, 0, exchange_send, exchange);
}

/* Takes `message`. `request` has what the message does not: limits, and whether to repeat it. */
static void exchange_start(struct api *api, struct api_request message, struct http_request request,
                           http_response_fn *on_done, void *user)
{
    struct api_exchange *exchange = g_new(struct api_exchange, 1);
    *exchange = (struct api_exchange){
        .api = g_rc_box_acquire(api),
        .message = message,
        .deadline_ms = clock_steady_ms() + (request.timeout_ms ?: G_MAXINT),
        .on_done = on_done,
        .user = user,
    };
    cancel_hook(request.cancel, &exchange->asked, on_exchange_cancelled, exchange);
    cancel_hook(&api->closing, &exchange->closed, on_exchange_cancelled, exchange);
    if (!cancel_check(request.cancel, NULL))
        cancel_fire(&exchange->cancel);

    request.method = message.method;
    request.url = message.url;
    request.headers = message.headers;
    request.body = message.body ? message.body->str : NULL;
    request.body_length = message.body ? message.body->len : 0;
    request.proxy = api->endpoint->proxy;
    request.ca_file = api->endpoint->ca_file;
    request.cancel = &exchange->cancel;
    exchange->request = request;
    exchange_send(exchange);
}

static bool expand(const char *text, const struct project *project, char **expanded, GError **error)
{
    return !text || (*expanded = config_expand(text, project, error));
}

static bool api_configure(struct api *api, const struct upstream_config *config,
                          const struct project *project, GError **error)
{
    g_autofree char *spec = NULL;
    if (!(api->endpoint = config_entry_endpoint(config, project, error)) ||
        !expand(config->spec, project, &spec, error) ||
        !expand(config->base_url, project, &api->base_url, error))
        return false;
    api->spec = is_url(spec) ? g_steal_pointer(&spec) : config_entry_path(config, spec);
    g_autofree char *origin = api->base_url ? url_origin(api->base_url) : NULL;
    return !api->base_url || origin ||
           fail(error, ERROR_BAD_CONFIG, "the \"baseUrl\" of %s is not an http or https URL",
                config->name);
}

static void *api_open(const struct upstream_config *config, const struct project *project,
                      loop_fn *on_tools_changed, void *user, GError **error)
{
    struct api *api = g_rc_box_new0(struct api);
    if (api_configure(api, config, project, error))
        return api;
    api_unref(api);
    return NULL;
}

static char *api_stamp(void *link)
{
    struct api *api = link;
    struct file_info info;
    if (is_url(api->spec) || !file_stat(api->spec, &info))
        return NULL;
    return g_strdup_printf("%s %jd %jd.%ld", api->spec, (intmax_t)info.size,
                           (intmax_t)(info.changed_ns / NS_PER_SECOND),
                           (long)(info.changed_ns % NS_PER_SECOND));
}

static void api_close(void *link)
{
    struct api *api = link;
    cancel_fire(&api->closing);
    api_unref(api);
}

struct loading {
    struct api *api;
    char *key;
    char *url;     /* after redirects */
    GString *text; /* NULL for a file, until it is read */
    struct catalog *catalog;
    GError *error;
    upstream_listed_fn *on_listed;
    void *user;
};

static GStrv preset_parameters(const struct api *api)
{
    GStrv preset = g_new0(char *, 1);
    each_string(header, api->endpoint->headers) {
        g_autofree char *name = g_ascii_strdown(header, strcspn(header, "="));
        text_list_take(&preset, g_strconcat("header ", name, NULL));
    }
    for (const char *at = strchr(api->base_url ?: "", '?'); at; at = strchr(at + 1, '&'))
        text_list_take(&preset, g_strdup_printf("query %.*s", (int)strcspn(at + 1, "=&"), at + 1));
    return preset;
}

static void load(void *data)
{
    struct loading *loading = data;
    const struct api *api = loading->api;
    g_autoptr(GError) fault = NULL;
    GString *text = loading->text ?: files_read(api->spec, DESCRIPTION_MAX_BYTES, &fault);
    if (!text) {
        fail(&loading->error, ERROR_BAD_CONFIG, "the \"spec\" of %s cannot be read: %s",
             api->endpoint->name, fault->message);
        return;
    }
    g_auto(GStrv) preset = preset_parameters(api);
    struct description_source source = {api->endpoint->name, loading->key, loading->url, preset};
    loading->catalog = description_read(&source, text, &loading->error);
}

static void on_loaded(void *data)
{
    g_autofree struct loading *loading = data;
    loading->on_listed(loading->catalog, loading->error, loading->user);
    api_unref(loading->api);
    g_free(loading->key);
    g_free(loading->url);
    g_clear_error(&loading->error);
}

static void on_fetched(const struct http_response *response, void *user)
{
    struct loading *loading = user;
    if (!response->error && response->status / 100 == 2) {
        /* A relative server must not inherit the query or password that fetched the description. */
        g_autoptr(GUri) url = url_parse(response->url, NULL);
        loading->url = g_uri_to_string_partial(url, G_URI_HIDE_USERINFO | G_URI_HIDE_QUERY);
        loading->text = g_string_new_len(response->body->str, response->body->len);
        loop_work(load, on_loaded, loading);
        return;
    }
    g_autofree char *status = g_strdup_printf("HTTP %d", response->status);
    fail(&loading->error, response->error ? response->error->code : ERROR_UPSTREAM_ERROR,
         "the \"spec\" of %s cannot be fetched: %s", loading->api->endpoint->name,
         response->error ? response->error->message : status);
    on_loaded(loading);
}

static void api_list(void *link, const char *key, gint64 timeout_ms, upstream_listed_fn *on_listed,
                     void *user)
{
    struct api *api = link;
    struct loading *loading = g_new(struct loading, 1);
    *loading = (struct loading){g_rc_box_acquire(api), g_strdup(key), .on_listed = on_listed,
                                .user = user};
    if (!is_url(api->spec)) {
        loop_work(load, on_loaded, loading);
        return;
    }

    /* The credentials are the API's, and its description may be anywhere. */
    bool is_at_api = api->base_url && url_same_origin(api->spec, api->base_url);
    struct api_request message = {.url = g_strdup(api->spec),
                                  .headers = is_at_api ? g_strdupv(api->endpoint->headers) : NULL};
    struct http_request request = {.timeout_ms = timeout_ms,
                                   .max_bytes = DESCRIPTION_MAX_BYTES,
                                   .is_repeatable = true,
                                   .max_redirects = MAX_REDIRECTS};
    exchange_start(api, message, request, on_fetched, loading);
}

struct api_call {
    struct catalog_tool tool;
    bool with_headers;
    GError *error;
    mcp_response_fn *on_response;
    void *user;
};

static void call_end(struct api_call *call, yyjson_val *result, bool in_doubt)
{
    g_prefix_error(&call->error, "%s.%s: ", call->tool.server, call->tool.identifier);
    call->on_response(&(struct mcp_response){result, call->error, in_doubt}, call->user);
    g_clear_error(&call->error);
    g_free(call);
}

static void on_call_refused(void *data)
{
    call_end(data, NULL, false);
}

/* A gateway that lost the API cannot say whether it acted, and a redirect may follow success. */
static bool leaves_doubt(int status)
{
    return status == 502 || status == 504 || status == 520 || status == 524 || status == 302 ||
           status == 303;
}

static void on_call_answered(const struct http_response *response, void *user)
{
    struct api_call *call = user;
    if (response->error) {
        call->error = g_error_copy(response->error);
        call_end(call, NULL, response->was_sent);
    } else if (response->status / 100 != 2) {
        g_autofree char *answer = api_response_describe(response);
        fail(&call->error, ERROR_UPSTREAM_ERROR, "%s", answer);
        g_autoptr(yyjson_doc) whole = api_response_read(response, true);
        call_end(call, yyjson_doc_get_root(whole), leaves_doubt(response->status));
    } else {
        g_autoptr(yyjson_doc) data = api_response_read(response, call->with_headers);
        call_end(call, yyjson_doc_get_root(data), false);
    }
}

static void api_call(void *link, const struct upstream_call *asked, mcp_response_fn *on_response,
                     void *user)
{
    struct api *api = link;
    struct api_call *call = g_new(struct api_call, 1);
    *call = (struct api_call){*asked->tool, json_flag(asked->arguments, SCHEMA_WITH_HEADERS),
                              .on_response = on_response, .user = user};
    yyjson_val *http = yyjson_obj_get(asked->definition, "http");
    const char *base_url = api->base_url ?: json_string(http, "server");
    struct api_request message = {0};
    if (!base_url)
        fail(&call->error, ERROR_BAD_CONFIG,
             "the description names no server; give %s a \"baseUrl\"", api->endpoint->name);
    if (!base_url || !api_request_build(&message, http, base_url, api->endpoint->headers,
                                        asked->arguments, &call->error)) {
        api_request_clear(&message);
        loop_defer(on_call_refused, call);
        return;
    }

    /* A redirected write would be dropped for a GET, or go to a route that nobody approved. */
    struct http_request request = {.timeout_ms = asked->timeout_ms,
                                   .cancel = asked->cancel,
                                   .is_repeatable = asked->may_retry,
                                   .max_redirects = asked->tool->read_only ? MAX_REDIRECTS : 0};
    exchange_start(api, message, request, on_call_answered, call);
}

static void api_probe(void *link, struct catalog *catalog, struct cancel *cancel,
                      upstream_refreshed_fn *on_probed, void *user)
{
    struct api *api = link;
    g_autoptr(yyjson_doc) first = NULL;
    if (catalog_count(catalog) > 0) {
        struct catalog_tool tool = catalog_at(catalog, 0);
        first = catalog_definition(&tool);
    }
    yyjson_val *http = yyjson_obj_get(yyjson_doc_get_root(first), "http");
    http_probe_start(api->endpoint, api->base_url ?: json_string(http, "server"), cancel, on_probed,
                     user);
}

const struct upstream_kind openapi_upstream = {
    .open = api_open,
    .stamp = api_stamp,
    .list = api_list,
    .call = api_call,
    .probe = api_probe,
    .close = api_close,
};
