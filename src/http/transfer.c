#include "http/transfer.h"

#include "base/text.h"
#include "http/url.h"
#include "platform/socket.h"

struct libcurl curl = {{LIBCURL_SONAME, CURL_FUNCTIONS(LIBRARY_NAME)}};

enum {
    DEFAULT_MAX_BYTES = 64 << 20,
    MAX_HEAD_BYTES = 256 << 10,
    CONNECT_TIMEOUT_MS = 30000,
};

void transfer_init(struct transfer *exchange, const struct http_request *request, void *user)
{
    *exchange = (struct transfer){
        .response.body = g_string_new(NULL),
        .request = *request,
        .user = user,
        .headers = g_ptr_array_new_with_free_func(g_free),
    };
    struct http_request *own = &exchange->request;
    own->method = g_strdup(request->method ?: "GET");
    own->url = g_strdup(request->url);
    own->headers = g_strdupv(request->headers);
    own->body = g_memdup2(request->body, request->body_length);
    own->proxy = g_strdup(request->proxy);
    own->ca_file = g_strdup(request->ca_file);
    own->max_bytes = request->max_bytes ?: DEFAULT_MAX_BYTES;
}

void transfer_clear(struct transfer *exchange)
{
    struct http_request *request = &exchange->request;
    const char *owned[] = {request->method, request->url, request->body, request->proxy,
                           request->ca_file};
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
        g_free((char *)owned[i]);
    g_strfreev(request->headers);
    g_ptr_array_unref(exchange->headers);
    g_string_free(exchange->response.body, TRUE);
    g_clear_error(&exchange->error);
}

static bool is_read(const char *method)
{
    return g_str_equal(method, "GET") || g_str_equal(method, "HEAD");
}

static void end_hop(struct transfer *exchange)
{
    if (!exchange->transfer)
        return;
    long sent_bytes = 0;
    curl.curl_easy_getinfo(exchange->transfer, CURLINFO_REQUEST_SIZE, &sent_bytes);
    exchange->response.was_sent |= sent_bytes > 0;
    curl.curl_easy_cleanup(g_steal_pointer(&exchange->transfer));
    curl.curl_slist_free_all(g_steal_pointer(&exchange->header_lines));
}

void transfer_end(struct transfer *exchange)
{
    end_hop(exchange);
    exchange->response.error = exchange->error;
}

static bool turns_into_get(const struct transfer *exchange)
{
    return exchange->response.status == 303 && !g_str_equal(exchange->request.method, "HEAD");
}

/* Where the answer redirects to, if we are to follow. A write that is answered with 301 or 302 is
 * not repeated as a GET, as browsers do: its success would pass for the write's. */
static char *redirect_target(const struct transfer *exchange)
{
    const struct http_request *request = &exchange->request;
    int status = exchange->response.status;
    const char *location = http_header(&exchange->response, "location");
    bool keeps_method = status == 307 || status == 308;
    if (request->max_redirects == 0 || !location ||
        !(keeps_method || (status > 300 && status < 304)))
        return NULL;

    g_autofree char *target = url_resolve(request->url, location);
    bool may_follow = is_read(request->method) || turns_into_get(exchange) ||
                      (keeps_method && target && url_same_origin(request->url, target));
    return may_follow ? g_steal_pointer(&target) : NULL;
}

static bool is_redirected(const struct transfer *exchange)
{
    g_autofree char *target = redirect_target(exchange);
    return target;
}

/* Takes `target`. */
static void follow(struct transfer *exchange, char *target)
{
    struct http_request *request = &exchange->request;
    end_hop(exchange);
    bool is_foreign = !url_same_origin(request->url, target);
    if (turns_into_get(exchange)) {
        g_free((char *)request->method);
        request->method = g_strdup("GET");
    }
    if (is_read(request->method)) {
        g_free((char *)g_steal_pointer(&request->body));
        request->body_length = 0;
    }
    if (is_foreign) {
        g_auto(GStrv) headers = g_steal_pointer(&request->headers);
        each_string(header, headers)
            if (g_ascii_strncasecmp(header, "accept=", strlen("accept=")) == 0)
                text_list_take(&request->headers, g_strdup(header));
    }
    g_free((char *)request->url);
    request->url = target;
    request->max_redirects--;
}

bool transfer_finish_hop(struct transfer *exchange, CURLcode code)
{
    char *target = code == CURLE_OK ? redirect_target(exchange) : NULL;
    if (target) {
        follow(exchange, target);
        return true;
    }
    g_autofree char *origin = url_origin(exchange->request.url);
    if (code == CURLE_COULDNT_CONNECT && exchange->was_refused)
        fail(&exchange->error, ERROR_DENIED, "%s is at an address that may not be reached", origin);
    else if (code == CURLE_WRITE_ERROR && exchange->head_bytes > MAX_HEAD_BYTES)
        fail(&exchange->error, ERROR_TOO_LARGE, "%s sent too many headers", origin);
    else if (code == CURLE_WRITE_ERROR)
        fail(&exchange->error, ERROR_TOO_LARGE, "the answer from %s is over %s", origin,
             text_size(exchange->request.max_bytes).text);
    else if (code != CURLE_OK)
        fail(&exchange->error, ERROR_NETWORK_ERROR, "the connection to %s failed: %s", origin,
             *exchange->fault ? exchange->fault : curl.curl_easy_strerror(code));
    return false;
}

static void note_progress(struct transfer *exchange)
{
    if (exchange->on_progress && !is_redirected(exchange))
        exchange->on_progress(exchange);
}

static void clear_head(struct transfer *exchange)
{
    g_ptr_array_set_size(exchange->headers, 0);
    exchange->response.headers = NULL;
    exchange->response.status = 0;
}

static size_t on_head_line(char *line, size_t one, size_t length, struct transfer *exchange)
{
    exchange->head_bytes += length;
    if (exchange->head_bytes > MAX_HEAD_BYTES)
        return 0;
    if (exchange->response.status)
        return length; /* a trailer */

    g_autofree char *text = g_strchomp(g_strndup(line, length));
    char *colon = strchr(text, ':');
    if (colon && http_is_token(text, colon - text)) {
        g_autofree char *name = g_ascii_strdown(text, colon - text);
        g_ptr_array_add(exchange->headers, g_strconcat(name, "=", g_strchug(colon + 1), NULL));
    } else if (!*text) {
        long status = 0;
        curl.curl_easy_getinfo(exchange->transfer, CURLINFO_RESPONSE_CODE, &status);
        if (status < 200) {
            clear_head(exchange);
            return length;
        }
        g_ptr_array_add(exchange->headers, NULL);
        exchange->response.headers = (char **)exchange->headers->pdata;
        exchange->response.status = status;
        note_progress(exchange);
    }
    return length;
}

static size_t on_body_bytes(char *bytes, size_t one, size_t length, struct transfer *exchange)
{
    if (is_redirected(exchange))
        return length;
    if (exchange->response.body->len + length > exchange->request.max_bytes)
        return 0;
    g_string_append_len(exchange->response.body, bytes, length);
    note_progress(exchange);
    return length;
}

static int on_dial(struct transfer *exchange, curlsocktype purpose, struct curl_sockaddr *to)
{
    /* Both address families keep the port in the same place. Only a proxy is on another port. */
    bool is_proxy = ntohs(((struct sockaddr_in *)&to->addr)->sin_port) != exchange->port;
    if (exchange->request.vet_address && !is_proxy &&
        !exchange->request.vet_address(&to->addr, exchange->user)) {
        exchange->was_refused = true;
        return CURL_SOCKET_BAD;
    }
    return socket_new(to->family, to->socktype);
}

static bool add_header_line(struct transfer *exchange, const char *header, GError **error)
{
    int name_length = strcspn(header, "=");
    if (!header[name_length] || !http_is_token(header, name_length))
        return fail(error, ERROR_BAD_ARGUMENTS,
                    "a header's name may hold only letters, digits and the likes of - and _");
    const char *value = header + name_length + 1;
    for (const char *at = value; *at; at++)
        if (g_ascii_iscntrl(*at) && *at != '\t')
            return fail(error, ERROR_BAD_ARGUMENTS,
                        "the header %.*s holds a line break or another control character",
                        name_length, header);

    /* To libcurl, "Name:" removes a header and "Name;" sends it empty. */
    value += strspn(value, " \t");
    g_autofree char *line =
        g_strdup_printf("%.*s%s%s", name_length, header, *value ? ": " : ";", value);
    exchange->header_lines = curl.curl_slist_append(exchange->header_lines, line);
    return true;
}

#define SET(option, value) curl.curl_easy_setopt(exchange->transfer, CURLOPT_##option, value)

static void set_message(struct transfer *exchange)
{
    const struct http_request *request = &exchange->request;
    SET(URL, request->url);
    SET(PATH_AS_IS, 1L);
    SET(CUSTOMREQUEST, request->method);
    SET(NOBODY, (long)g_str_equal(request->method, "HEAD"));
    SET(USERAGENT, "sluice/" SLUICE_VERSION);
    SET(ACCEPT_ENCODING, "");
    if (request->body || *request->method == 'P') { /* POST, PUT and PATCH always state a length */
        SET(POSTFIELDS, request->body ?: "");
        SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
    }
    exchange->header_lines = curl.curl_slist_append(exchange->header_lines, "Expect:");
    exchange->header_lines = curl.curl_slist_append(exchange->header_lines, "Content-Type:");
    SET(HTTPHEADER, exchange->header_lines);
}

static void set_connection(struct transfer *exchange)
{
    const struct http_request *request = &exchange->request;
    const char *ca_file = request->ca_file ?: g_getenv("SSL_CERT_FILE");
    if (ca_file) {
        SET(CAINFO, ca_file);
        SET(PROXY_CAINFO, ca_file);
    }
    SET(PROXY, request->proxy ?: url_is_loopback(request->url) ? "" : NULL);
    if (request->proxy)
        SET(NOPROXY, "");
    SET(SUPPRESS_CONNECT_HEADERS, 1L);
    SET(CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    SET(TCP_KEEPALIVE, 1L);
    SET(NOSIGNAL, 1L);
    SET(QUICK_EXIT, 1L); /* or giving up on a name would wait for the resolver */

    /* libcurl silently sends a request again if it dies on a reused connection, which could apply
     * a write twice. And a reused connection's address would not be vetted. */
    bool may_share = (request->is_repeatable || is_read(request->method)) && !request->vet_address;
    SET(FRESH_CONNECT, (long)!may_share);
    SET(FORBID_REUSE, (long)!may_share);
}

static void set_callbacks(struct transfer *exchange)
{
    SET(PRIVATE, exchange);
    SET(ERRORBUFFER, exchange->fault);
    SET(HEADERFUNCTION, on_head_line);
    SET(HEADERDATA, exchange);
    SET(WRITEFUNCTION, on_body_bytes);
    SET(WRITEDATA, exchange);
    SET(OPENSOCKETFUNCTION, on_dial);
    SET(OPENSOCKETDATA, exchange);
}

bool transfer_start_hop(struct transfer *exchange)
{
    const struct http_request *request = &exchange->request;
    GError **error = &exchange->error;
    clear_head(exchange);
    g_string_truncate(exchange->response.body, 0);
    exchange->response.url = request->url;

    g_autoptr(GUri) url = url_parse(request->url, error);
    if (!url || !cancel_check(request->cancel, error))
        return false;
    if (!http_is_token(request->method, strlen(request->method)))
        return fail(error, ERROR_BAD_ARGUMENTS, "an HTTP method must be one word");

    exchange->port = url_port(url);
    exchange->transfer = curl.curl_easy_init();
    each_string(header, request->headers)
        if (!add_header_line(exchange, header, error))
            return false;
    set_message(exchange);
    set_connection(exchange);
    set_callbacks(exchange);
    return true;
}
