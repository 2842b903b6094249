/* The two HTTP transports. In Streamable HTTP each message is a POST, which carries its own answer.
 * In the old HTTP+SSE, one long GET names the URL to POST to and carries every answer. */
#include "base/text.h"
#include "http/sse.h"
#include "http/url.h"
#include "mcp/client/remote.h"
#include "mcp/client/routing_headers.h"
#include "mcp/client/transport.h"
#include "mcp/protocol.h"

enum {
    COURTESY_TIMEOUT_MS = 5000, /* for a message whose outcome nobody waits for */
    FAREWELL_TIMEOUT_MS = 1500, /* which our exit may wait for */
    LINGER_MS = 1000, /* for an answered stream to end, so that its connection can be reused */
    DEFAULT_RESUME_MS = 1000,
    RESUME_BACKOFF_MS = 50, /* doubled for each resumption in a row that brings no message */
    MAX_BACKOFF_DOUBLINGS = 10,
    MAX_BODY_EXCERPT = 400,
};

struct site {
    struct transport link;
    struct remote *remote;
    char *post_url;  /* NULL until the old transport has named it */
    GQueue unposted; /* transfers that wait for that */
    GQueue transfers;
    char *session;
    bool has_worked;
};

/* One message, or one stream that belongs to none. */
struct http_post {
    struct site *site;                /* NULL once its outcome is of no interest */
    struct transport_message message; /* without its params and tool */
    GStrv headers;
    bool had_session;

    struct cancel cancel;
    bool is_on_wire;
    struct timer timer; /* to resume it, or to stop lingering */
    struct sse_reader events;
    int idle_resumptions;
    GError *error; /* why we cut it short */
};

static void transmit(void *data);

static bool is_old(const struct site *site)
{
    return site->link.kind == &sse_link;
}

static bool is_modern(const struct site *site)
{
    return g_strcmp0(site->link.version, MCP_MODERN_VERSION) == 0;
}

static GStrv session_headers(const struct site *site)
{
    GStrv headers = NULL;
    if (site->link.version)
        text_list_take(&headers, g_strconcat("MCP-Protocol-Version=", site->link.version, NULL));
    if (site->session)
        text_list_take(&headers, g_strconcat("Mcp-Session-Id=", site->session, NULL));
    return headers;
}

static void disown(struct http_post *transfer)
{
    struct site *site = g_steal_pointer(&transfer->site);
    if (!site)
        return;
    g_queue_remove(&site->transfers, transfer);
    g_queue_remove(&site->unposted, transfer);
}

static void transfer_free(struct http_post *transfer)
{
    disown(transfer);
    g_free(transfer->message.text);
    g_strfreev(transfer->headers);
    timer_stop(&transfer->timer);
    sse_clear(&transfer->events);
    g_clear_error(&transfer->error);
    g_free(transfer);
}

static void hang_up(void *data)
{
    struct http_post *transfer = data;
    disown(transfer);
    if (transfer->is_on_wire)
        cancel_fire(&transfer->cancel);
    else
        transfer_free(transfer);
}

static void deliver(struct http_post *transfer, GString *text)
{
    struct transport *link = &transfer->site->link;
    transfer->idle_resumptions = 0;
    remote_mask(transfer->site->remote, text);
    link->events->on_message(text->str, text->len, link->user);
}

static void accept_post_url(struct http_post *transfer, const char *reference)
{
    struct site *site = transfer->site;
    const struct mcp_endpoint *endpoint = site->link.endpoint;
    g_autofree char *url = url_resolve(endpoint->url, reference);
    if (!url || !url_same_origin(url, endpoint->url)) {
        fail(&transfer->error, ERROR_DENIED, "%s wants its messages sent to another origin",
             endpoint->name);
        cancel_fire(&transfer->cancel);
        return;
    }
    site->post_url = g_steal_pointer(&url);
    while (site->unposted.head)
        transmit(g_queue_pop_head(&site->unposted));
}

static void on_event(const char *type, GString *data, void *user)
{
    struct http_post *transfer = user;
    if (!transfer->site || transfer->error)
        return;
    if (g_str_equal(type, "message"))
        deliver(transfer, data);
    else if (g_str_equal(type, "endpoint") && !transfer->site->post_url)
        accept_post_url(transfer, data->str);
}

static void on_data(const struct http_response *response, void *user)
{
    struct http_post *transfer = user;
    struct site *site = transfer->site;
    if (!site)
        return;
    site->has_worked |= g_strcmp0(transfer->message.method, "server/discover") != 0;
    if (!site->session && g_strcmp0(transfer->message.method, "initialize") == 0)
        site->session = g_strdup(http_header(response, "mcp-session-id"));
    if (!http_has_type(response, "text/event-stream"))
        return;

    GString *body = response->body;
    bool fits = sse_feed(&transfer->events, body->str, body->len, on_event, transfer);
    g_string_truncate(body, 0);
    if (fits || !transfer->site || transfer->error)
        return;
    transfer->error = transport_oversize_error(&site->link);
    cancel_fire(&transfer->cancel);
}

static const char *advice_on(int status)
{
    if (status == 401 || status == 403)
        return "; check its credentials";
    if (status / 100 == 3 || status / 100 == 2 || status == 404 || status == 405)
        return "; check its url";
    return "";
}

static GError *describe_refusal(const struct transport *link, const struct http_response *response,
                                yyjson_val *rpc_error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (rpc_error) {
        g_autoptr(GError) said = transport_rpc_error(link, rpc_error);
        g_string_printf(text, "%s (HTTP %d)", said->message, response->status);
    } else {
        bool is_page = http_has_type(response, "text/html");
        g_autofree char *excerpt =
            text_excerpt(is_page ? "a web page" : response->body->str, MAX_BODY_EXCERPT);
        g_string_printf(text, "%s answered HTTP %d%s%s%s", link->endpoint->name, response->status,
                        *excerpt ? ": " : "", excerpt, advice_on(response->status));
    }
    g_autofree char *wait = text_excerpt(http_header(response, "retry-after") ?: "", 40);
    if (*wait)
        g_string_append_printf(text, " (Retry-After: %s)", wait);
    return g_error_new_literal(SLUICE_ERROR, ERROR_UPSTREAM_ERROR, text->str);
}

static GError *describe_failure(struct http_post *transfer, const struct http_response *response,
                                yyjson_val *rpc_error)
{
    const struct transport *link = &transfer->site->link;
    const char *name = link->endpoint->name;
    const GError *error = response->error;
    if (transfer->error)
        return g_error_copy(transfer->error);
    if (error)
        return response->url
                   ? g_error_new(SLUICE_ERROR, error->code, "%s: %s", name, error->message)
                   : g_error_copy(error);
    if (response->status / 100 == 2 && http_has_type(response, "text/event-stream"))
        return g_error_new(SLUICE_ERROR, ERROR_UPSTREAM_ERROR,
                           "%s closed the connection without answering", name);
    return describe_refusal(link, response, rpc_error);
}

/* Whether a message was turned away at the listener, rather than considered and refused. It should
 * be a 404, but many servers meet a session that they have forgotten with a 400. */
static bool is_stranger(const struct http_post *transfer, const struct http_response *response,
                        yyjson_val *answer)
{
    int status = response->status;
    bool is_answer = json_integer(answer, "id", 0) == transfer->message.id;
    int code = json_integer(yyjson_obj_get(answer, "error"), "code", 0);
    if (!transfer->site->has_worked || !transfer->message.text || (status != 400 && status != 404))
        return false;
    if (code == RPC_UNSUPPORTED_VERSION)
        return true; /* it has changed eras */
    if (transfer->had_session)
        return strcasestr(response->body->str, "session") || (status == 404 && !is_answer);
    return !is_answer;
}

static void report_failure(struct http_post *transfer, const struct http_response *response)
{
    struct site *site = transfer->site;
    struct transport *link = &site->link;
    remote_mask(site->remote, response->body);
    g_autoptr(yyjson_doc) doc = json_parse(response->body->str, response->body->len, NULL);
    yyjson_val *answer = yyjson_doc_get_root(doc);
    yyjson_val *rpc_error = yyjson_obj_get(answer, "error");
    if (!yyjson_is_int(yyjson_obj_get(rpc_error, "code")))
        rpc_error = NULL;

    g_autoptr(GError) error = describe_failure(transfer, response, rpc_error);
    bool was_declined =
        response->status >= 300 && response->status < 500 && !transfer->events.last_id;
    struct transport_outcome outcome = {
        .error = error,
        .rpc_error = rpc_error,
        .http = response,
        .in_doubt = (response->was_sent || transfer->events.last_id) && !was_declined,
    };
    if (was_declined && is_stranger(transfer, response, answer)) {
        link->is_closing = true;
        outcome.session_lost = transfer->had_session || transfer->message.may_retry;
    }
    if (is_old(site) && !transfer->message.text)
        link->events->on_end(error, link->user);
    else
        link->events->on_outcome(transfer->message.id, &outcome, link->user);
}

/* A legacy server may close a stream early, having given an event id to carry on from. */
static bool is_resumable(const struct http_post *transfer, const struct http_response *response)
{
    return transfer->events.last_id && !transfer->error && response->status == 200 &&
           http_has_type(response, "text/event-stream") && !is_modern(transfer->site) &&
           !is_old(transfer->site);
}

static void resume_later(struct http_post *transfer)
{
    gint64 asked_ms = transfer->events.retry_ms < 0 ? DEFAULT_RESUME_MS : transfer->events.retry_ms;
    gint64 backoff_ms = RESUME_BACKOFF_MS << MIN(transfer->idle_resumptions, MAX_BACKOFF_DOUBLINGS);
    transfer->idle_resumptions++;
    transfer->is_on_wire = false;
    timer_start(&transfer->timer, MAX(asked_ms, backoff_ms), transmit, transfer);
}

static void on_done(const struct http_response *response, void *user)
{
    struct http_post *transfer = user;
    bool is_success = !response->error && response->status / 100 == 2;
    if (transfer->site && is_success && response->body->len > 0 && !is_old(transfer->site))
        deliver(transfer, response->body);

    struct site *site = transfer->site;
    if (site && is_resumable(transfer, response)) {
        resume_later(transfer);
        return;
    }
    if (site && is_success && !transfer->message.is_request)
        site->link.events->on_outcome(transfer->message.id, &(struct transport_outcome){0},
                                      site->link.user);
    else if (site && !(is_success && is_old(site) && transfer->message.text))
        report_failure(transfer, response);
    transfer_free(transfer);
}

static void transmit(void *data)
{
    struct http_post *transfer = data;
    struct site *site = transfer->site;
    const char *resume_from = transfer->events.last_id;
    const char *body = resume_from ? NULL : transfer->message.text;

    g_auto(GStrv) headers = session_headers(site);
    each_string(header, transfer->headers)
        text_list_take(&headers, g_strdup(header));
    if (resume_from)
        text_list_take(&headers, g_strconcat("Last-Event-ID=", resume_from, NULL));
    if (body)
        text_list_take(&headers, g_strdup("Content-Type=application/json"));
    text_list_take(&headers, g_strdup(body ? "Accept=application/json, text/event-stream"
                                           : "Accept=text/event-stream"));

    transfer->had_session = site->session || is_old(site);
    transfer->is_on_wire = true;
    sse_restart(&transfer->events);
    struct http_request request = {
        .method = body ? "POST" : "GET",
        .url = body ? site->post_url : site->link.endpoint->url,
        .headers = headers,
        .body = body,
        .body_length = body ? strlen(body) : 0,
        .timeout_ms = body && !transfer->message.id ? COURTESY_TIMEOUT_MS : 0,
        .max_bytes = MCP_MAX_MESSAGE_BYTES,
        .cancel = &transfer->cancel,
        .is_repeatable = transfer->message.may_retry || !transfer->message.is_request,
        .on_data = on_data,
    };
    remote_send(site->remote, &request, on_done, transfer);
}

static void site_send(struct transport *link, const struct transport_message *message)
{
    struct site *site = (struct site *)link;
    struct http_post *transfer = g_new(struct http_post, 1);
    *transfer = (struct http_post){site, *message, .timer.is_background = true};
    sse_init(&transfer->events, MCP_MAX_MESSAGE_BYTES);
    if (is_modern(site))
        routing_headers_add(&transfer->headers, message);

    g_queue_push_tail(&site->transfers, transfer);
    if (message->text && !site->post_url) {
        g_queue_push_tail(&site->unposted, transfer);
        return;
    }
    transmit(transfer);
    if (message->text && !message->id)
        disown(transfer); /* so that closing the link does not stop a cancellation on its way */
}

static struct transport *site_open(const struct transport *base)
{
    struct site *site = g_new(struct site, 1);
    *site = (struct site){*base, remote_new(base->endpoint)};
    if (is_old(site))
        site_send(&site->link, &(struct transport_message){.is_request = true});
    else
        site->post_url = g_strdup(base->endpoint->url);
    return &site->link;
}

static void site_release(struct transport *link, gint64 id, bool was_answered)
{
    struct site *site = (struct site *)link;
    for (GList *item = site->transfers.head; item; item = item->next) {
        struct http_post *transfer = item->data;
        if (transfer->message.id != id)
            continue;
        if (was_answered && transfer->is_on_wire) {
            disown(transfer);
            timer_start(&transfer->timer, LINGER_MS, hang_up, transfer);
        } else {
            hang_up(transfer);
        }
        return;
    }
}

static void on_session_ended(const struct http_response *response, void *unused)
{
}

static void site_free(struct transport *link)
{
    struct site *site = (struct site *)link;
    while (site->transfers.head)
        hang_up(site->transfers.head->data);
    if (site->session && !link->is_closing) {
        g_auto(GStrv) headers = session_headers(site);
        struct http_request farewell = {"DELETE", site->post_url, headers,
                                        .timeout_ms = FAREWELL_TIMEOUT_MS, .is_repeatable = true};
        remote_send(site->remote, &farewell, on_session_ended, NULL);
    }
    remote_unref(site->remote);
    g_free(site->post_url);
    g_free(site->session);
    g_free(site);
}

const struct transport_kind streamable_link = {
    .has_streams = true,
    .open = site_open,
    .send = site_send,
    .free = site_free,
    .release = site_release,
};

const struct transport_kind sse_link = {
    .open = site_open,
    .send = site_send,
    .free = site_free,
    .release = site_release,
};
