#include "http/client.h"

#include "base/text.h"
#include "http/transfer.h"
#include "http/url.h"

enum {
    MAX_ATTEMPTS = 3,
    FIRST_RETRY_MS = 200,
    MAX_RETRY_MS = 60000,
};

/* An exchange that the loop drives. */
struct flight {
    struct transfer exchange;
    http_response_fn *on_done;
    struct timer deadline;
    struct cancel_hook hook;
    bool has_news; /* for on_data */
};

struct socket {
    struct watch watch;
    int fd;
};

static struct {
    CURLM *multi;
    struct timer timer;
    GQueue with_news; /* libcurl cannot be called from its callbacks, so ours wait here */
} transfers = {.timer.is_background = true};

bool http_is_token(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!g_ascii_isalnum(text[i]) && !(text[i] && strchr("!#$%&'*+-.^_`|~", text[i])))
            return false;
    return length > 0;
}

const char *http_header(const struct http_response *response, const char *name)
{
    size_t length = strlen(name);
    each_string(header, response->headers)
        if (strncmp(header, name, length) == 0 && header[length] == '=')
            return header + length + 1;
    return NULL;
}

bool http_has_header(char **headers, const char *header)
{
    size_t length = strcspn(header, "=");
    each_string(other, headers)
        if (g_ascii_strncasecmp(other, header, length) == 0 && other[length] == '=')
            return true;
    return false;
}

bool http_has_type(const struct http_response *response, const char *type)
{
    const char *found = http_header(response, "content-type");
    return found && strcspn(found, "; \t") == strlen(type) &&
           g_ascii_strncasecmp(found, type, strlen(type)) == 0;
}

gint64 http_retry_delay_ms(const struct http_response *response, int attempts)
{
    int status = response->status;
    bool is_passing = response->error
                          ? error_is(response->error, ERROR_NETWORK_ERROR) && response->was_sent
                          : status == 429 || (status >= 502 && status <= 504);
    if (!is_passing || attempts >= MAX_ATTEMPTS)
        return -1;

    const char *after = http_header(response, "retry-after");
    if (!after)
        return FIRST_RETRY_MS << (attempts - 1);
    gint64 seconds;
    if (!g_ascii_string_to_signed(after, 10, 0, G_MAXINT64, &seconds, NULL))
        seconds = curl.curl_getdate(after, NULL) - clock_wall_ms() / 1000;
    return seconds > MAX_RETRY_MS / 1000 ? -1 : MAX(seconds, 0) * 1000;
}

static void complete(void *data)
{
    struct flight *flight = data;
    flight->on_done(&flight->exchange.response, flight->exchange.user);
    transfer_clear(&flight->exchange);
    g_free(flight);
}

static void end(struct flight *flight)
{
    /* Merely freeing a transfer would leave its connection, half read, for the next request. */
    if (flight->exchange.transfer)
        curl.curl_multi_remove_handle(transfers.multi, flight->exchange.transfer);
    transfer_end(&flight->exchange);
    timer_stop(&flight->deadline);
    cancel_unhook(&flight->hook);
    g_queue_remove(&transfers.with_news, flight);
    loop_defer(complete, flight);
}

static void on_cancel(void *data)
{
    struct transfer *exchange = data;
    cancel_check(exchange->request.cancel, &exchange->error);
    end(data);
}

static void on_deadline(void *data)
{
    struct transfer *exchange = data;
    g_autofree char *origin = url_origin(exchange->request.url);
    fail(&exchange->error, ERROR_TIMEOUT, "%s did not finish answering within %s", origin,
         text_duration(exchange->request.timeout_ms).text);
    end(data);
}

static void on_progress(void *data)
{
    struct flight *flight = data;
    if (!flight->has_news)
        g_queue_push_tail(&transfers.with_news, flight);
    flight->has_news = true;
}

static void start_hop(struct flight *flight)
{
    if (transfer_start_hop(&flight->exchange))
        curl.curl_multi_add_handle(transfers.multi, flight->exchange.transfer);
    else
        end(flight);
}

static void advance(int fd)
{
    int count;
    curl.curl_multi_socket_action(transfers.multi, fd, 0, &count);

    for (struct flight *flight; (flight = g_queue_pop_head(&transfers.with_news));) {
        struct transfer *exchange = &flight->exchange;
        flight->has_news = false;
        exchange->request.on_data(&exchange->response, exchange->user);
    }
    for (CURLMsg *done; (done = curl.curl_multi_info_read(transfers.multi, &count));) {
        struct flight *flight;
        curl.curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &flight);
        if (transfer_finish_hop(&flight->exchange, done->data.result))
            start_hop(flight);
        else
            end(flight);
    }
}

static void on_socket_ready(void *data)
{
    struct socket *socket = data;
    advance(socket->fd);
}

static void on_timer(void *unused)
{
    advance(CURL_SOCKET_TIMEOUT);
}

/* libcurl's sockets and timer do not keep the loop running: the exchanges' deadlines do. */
static int on_socket_wanted(CURL *transfer, int fd, int what, void *unused, struct socket *socket)
{
    if (what == CURL_POLL_REMOVE) {
        if (socket)
            watch_stop(&socket->watch);
        g_free(socket);
        return 0;
    }
    if (!socket) {
        socket = g_new(struct socket, 1);
        *socket = (struct socket){.watch.is_background = true, .fd = fd};
        curl.curl_multi_assign(transfers.multi, fd, socket);
    }
    int events = (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
    watch_start(&socket->watch, fd, events, on_socket_ready, socket);
    return 0;
}

static int on_timer_wanted(CURLM *multi, long delay_ms, void *unused)
{
    if (delay_ms < 0)
        timer_stop(&transfers.timer);
    else
        timer_start(&transfers.timer, delay_ms, on_timer, NULL);
    return 0;
}

void http_send(const struct http_request *request, http_response_fn *on_done, void *user)
{
    struct flight *flight = g_new0(struct flight, 1);
    transfer_init(&flight->exchange, request, user);
    flight->exchange.on_progress = request->on_data ? on_progress : NULL;
    flight->on_done = on_done;
    if (!library_load(&curl.library, &flight->exchange.error)) {
        end(flight);
        return;
    }
    if (!transfers.multi) {
        transfers.multi = curl.curl_multi_init();
        curl.curl_multi_setopt(transfers.multi, CURLMOPT_SOCKETFUNCTION, on_socket_wanted);
        curl.curl_multi_setopt(transfers.multi, CURLMOPT_TIMERFUNCTION, on_timer_wanted);
    }
    if (request->timeout_ms)
        timer_start(&flight->deadline, request->timeout_ms, on_deadline, flight);
    cancel_hook(request->cancel, &flight->hook, on_cancel, flight);
    start_hop(flight);
}

struct http_response *http_fetch(const struct http_request *request)
{
    struct transfer *exchange = g_new(struct transfer, 1);
    transfer_init(exchange, request, NULL);
    bool has_hop = library_load(&curl.library, &exchange->error);
    while (has_hop && transfer_start_hop(exchange)) {
        curl.curl_easy_setopt(exchange->transfer, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
        has_hop = transfer_finish_hop(exchange, curl.curl_easy_perform(exchange->transfer));
    }
    transfer_end(exchange);
    return &exchange->response;
}

void http_response_free(struct http_response *response)
{
    transfer_clear((struct transfer *)response);
    g_free(response);
}
