#include "mcp/client/client.h"

#include "base/text.h"
#include "mcp/client/handshake.h"
#include "mcp/client/tool_pages.h"
#include "mcp/protocol.h"

enum {
    MAX_IN_FLIGHT = 32,
    MAX_ROUNDS = 16, /* of a modern call that ends only to be continued */
};

/* Counted: each call holds a reference until it has been answered. */
struct mcp_client {
    const struct mcp_endpoint *endpoint;
    loop_fn *on_tools_changed;
    void *user;

    struct handshake handshake;
    struct connection *connection;
    yyjson_doc *hello;
    GQueue waiting, in_flight, retrying; /* of struct client_request */
};

struct client_request {
    struct mcp_client *client;
    GQueue *queue; /* which of the client's it is in, if any */
    GList link;
    mcp_response_fn *on_response;
    void *user;

    yyjson_mut_doc *doc;
    struct transport_message message; /* built in `doc` */
    yyjson_doc *tool;
    struct pending pending;

    struct cancel *cancel;
    struct cancel_hook hook;
    gint64 timeout_ms, deadline_ms;
    struct timer timer, retry;

    int rounds, failures;
    bool has_renewed_session, has_relisted;
    GError *error; /* while it waits to be reported */
    bool in_doubt;
};

static void dispatch(struct mcp_client *client);

static void client_clear(void *data)
{
    struct mcp_client *client = data;
    mcp_endpoint_unref(client->endpoint);
    yyjson_doc_free(client->hello);
}

static void client_unref(struct mcp_client *client)
{
    g_rc_box_release_full(client, client_clear);
}

static void move_call(struct client_request *call, GQueue *queue)
{
    if (call->queue)
        g_queue_unlink(call->queue, &call->link);
    call->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &call->link);
}

/* Takes the call out of everything that could end it. */
static void detach(struct client_request *call)
{
    move_call(call, NULL);
    timer_stop(&call->timer);
    timer_stop(&call->retry);
    cancel_unhook(&call->hook);
}

static void respond(struct client_request *call, const struct mcp_response *response)
{
    detach(call);
    dispatch(call->client);
    call->on_response(response, call->user);
    client_unref(call->client);
    yyjson_mut_doc_free(call->doc);
    yyjson_doc_free(call->tool);
    g_clear_error(&call->error);
    g_free(call);
}

static void report_error(void *data)
{
    struct client_request *call = data;
    respond(call, &(struct mcp_response){.error = call->error, .in_doubt = call->in_doubt});
}

/* Ends the call with call->error, on a later turn. */
static void abort_call(struct client_request *call)
{
    call->in_doubt |= call->pending.connection != NULL;
    connection_abandon(&call->pending,
                       error_is(call->error, ERROR_TIMEOUT) ? "timeout" : "cancelled");
    detach(call);
    loop_defer(report_error, call);
}

static void abort_with(struct client_request *call, const GError *error)
{
    call->error = g_error_copy(error);
    abort_call(call);
}

static void on_cancel(void *data)
{
    struct client_request *call = data;
    cancel_check(call->cancel, &call->error);
    abort_call(call);
}

static void on_timeout(void *data)
{
    struct client_request *call = data;
    struct mcp_client *client = call->client;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s did not answer within %s", client->endpoint->name,
                    text_duration(call->timeout_ms).text);
    if (!call->pending.connection && client->handshake.connection) {
        g_string_append(text, "; it is still starting, so try again");
        connection_append_log(client->handshake.connection, text);
    } else {
        g_string_append(text, "; if it needs longer, raise its timeoutMs in the configuration");
    }
    fail(&call->error, ERROR_TIMEOUT, "%s", text->str);
    connection_suspect(&call->pending);
    abort_call(call);
}

static void submit(void *data)
{
    struct client_request *call = data;
    if (!cancel_check(call->cancel, &call->error)) {
        abort_call(call);
        return;
    }
    if (!call->queue) {
        cancel_hook(call->cancel, &call->hook, on_cancel, call);
        timer_start(&call->timer, call->deadline_ms - clock_steady_ms(), on_timeout, call);
    }
    move_call(call, &call->client->waiting);
    dispatch(call->client);
}

/* Sets the call aside to be sent again, if the failure may pass before its time is up. */
static bool retry_later(struct client_request *call, const struct transport_outcome *outcome)
{
    gint64 delay_ms = outcome->http ? http_retry_delay_ms(outcome->http, ++call->failures) : -1;
    if (delay_ms < 0 || clock_steady_ms() + delay_ms >= call->deadline_ms)
        return false;
    move_call(call, &call->client->retrying);
    timer_start(&call->retry, delay_ms, submit, call);
    return true;
}

static void on_relisted(const struct mcp_response *response, void *user)
{
    struct client_request *call = user;
    struct mcp_client *client = call->client;
    if (response->error) {
        respond(call, response);
        return;
    }
    const char *name = yyjson_mut_get_str(yyjson_mut_obj_get(call->message.params, "name"));
    json_each_item(tool, yyjson_obj_get(response->result, "tools")) {
        if (g_strcmp0(json_string(tool, "name"), name) == 0) {
            yyjson_doc_free(call->tool);
            call->tool = json_copy(tool);
        }
    }
    submit(call);
    if (client->on_tools_changed)
        client->on_tools_changed(client->user);
}

/* The server did not run the call, because its headers follow an outdated schema. */
static void relist(struct client_request *call)
{
    call->has_relisted = true;
    detach(call);
    tool_pages_fetch(call->client, MAX(call->deadline_ms - clock_steady_ms(), 1), call->cancel,
                     on_relisted, call);
}

/* A modern server may end a call early and ask to be called again with the state it gives. */
static void continue_call(struct client_request *call, yyjson_val *result)
{
    const char *name = call->client->endpoint->name;
    yyjson_val *state = yyjson_obj_get(result, "requestState");
    if (!yyjson_equals_str(yyjson_obj_get(result, "resultType"), "input_required"))
        fail(&call->error, ERROR_UPSTREAM_ERROR,
             "%s gave a kind of result that Sluice does not know", name);
    else if (yyjson_obj_size(yyjson_obj_get(result, "inputRequests")) > 0 || !state)
        fail(&call->error, ERROR_UPSTREAM_ERROR, "%s stopped to ask a question. " NO_QUESTIONS,
             name);
    else if (++call->rounds > MAX_ROUNDS)
        fail(&call->error, ERROR_UPSTREAM_ERROR, "%s keeps asking to be called again", name);

    call->in_doubt = true; /* it has begun */
    if (call->error) {
        report_error(call);
        return;
    }
    yyjson_mut_obj_remove_key(call->message.params, "requestState");
    json_add(call->doc, call->message.params, "{requestState: %v}", state);
    submit(call);
}

static void on_outcome(const struct transport_outcome *outcome, void *user)
{
    struct client_request *call = user;
    yyjson_val *type = yyjson_obj_get(outcome->result, "resultType");
    if (outcome->session_lost && !call->has_renewed_session) {
        call->has_renewed_session = true;
        submit(call);
    } else if (call->tool && !call->has_relisted &&
               json_integer(outcome->rpc_error, "code", 0) == RPC_HEADER_MISMATCH) {
        relist(call);
    } else if (type && !yyjson_equals_str(type, "complete")) {
        continue_call(call, outcome->result);
    } else if (call->message.may_retry && retry_later(call, outcome)) {
        dispatch(call->client);
    } else {
        bool in_doubt = outcome->error && (outcome->in_doubt || call->in_doubt);
        respond(call, &(struct mcp_response){outcome->result, outcome->error, in_doubt});
    }
}

static void send_waiting(struct mcp_client *client)
{
    while (client->waiting.head && client->in_flight.length < MAX_IN_FLIGHT) {
        struct client_request *call = client->waiting.head->data;
        move_call(call, &client->in_flight);
        call->message.tool = yyjson_doc_get_root(call->tool);
        connection_send(client->connection, &call->message, call->doc, &call->pending);
    }
}

static void dispatch(struct mcp_client *client)
{
    if (g_queue_is_empty(&client->waiting))
        return;
    if (client->connection && !connection_is_usable(client->connection))
        g_clear_pointer(&client->connection, connection_close);
    if (client->connection)
        send_waiting(client);
    else if (!client->handshake.connection)
        handshake_start(&client->handshake);
}

static void on_connected(struct connection *connection, yyjson_doc *hello,
                         const struct transport_outcome *failure, void *user)
{
    struct mcp_client *client = user;
    if (failure) {
        /* None of them has been sent, so even a write may wait for another try. */
        for (struct client_request *call; (call = g_queue_peek_head(&client->waiting));)
            if (!retry_later(call, failure))
                abort_with(call, failure->error);
        return;
    }
    if (client->hello && client->on_tools_changed)
        client->on_tools_changed(client->user);
    client->connection = connection;
    yyjson_doc_free(client->hello);
    client->hello = hello;
    bool tells = yyjson_is_true(yyjson_doc_ptr_get(hello, "/capabilities/tools/listChanged"));
    connection_listen(connection, tells, client->on_tools_changed, client->user);
    send_waiting(client);
}

struct mcp_client *mcp_client_new(const struct mcp_endpoint *endpoint, loop_fn *on_tools_changed,
                                  void *user)
{
    struct mcp_client *client = g_rc_box_new0(struct mcp_client);
    client->endpoint = mcp_endpoint_ref(endpoint);
    client->on_tools_changed = on_tools_changed;
    client->user = user;
    client->handshake = (struct handshake){client->endpoint, on_connected, client};
    return client;
}

void mcp_client_request(struct mcp_client *client, const struct mcp_request *request,
                        mcp_response_fn *on_response, void *user)
{
    struct client_request *call = g_new(struct client_request, 1);
    yyjson_mut_doc *doc = yyjson_mut_doc_new(NULL);
    *call = (struct client_request){
        .client = g_rc_box_acquire(client),
        .link.data = call,
        .on_response = on_response,
        .user = user,
        .doc = doc,
        .message.method = g_intern_string(request->method),
        .message.params = yyjson_val_mut_copy(doc, request->params) ?: yyjson_mut_obj(doc),
        .message.is_request = true,
        .message.may_retry = request->may_retry,
        .tool = client->endpoint->argv ? NULL : json_copy(request->tool),
        .pending = {.on_outcome = on_outcome, .user = call},
        .cancel = request->cancel,
        .timeout_ms = request->timeout_ms,
        .deadline_ms = clock_steady_ms() + request->timeout_ms,
    };
    submit(call);
}

const char *mcp_client_name(const struct mcp_client *client)
{
    return client->endpoint->name;
}

yyjson_val *mcp_client_hello(const struct mcp_client *client)
{
    return yyjson_doc_get_root(client->hello);
}

bool mcp_client_mirrors_arguments(const struct mcp_client *client)
{
    return !client->endpoint->argv && client->connection &&
           connection_is_modern(client->connection);
}

void mcp_client_close(struct mcp_client *client)
{
    g_autoptr(GError) error = NULL;
    fail(&error, ERROR_UPSTREAM_ERROR, "the connection to %s was closed; call again",
         client->endpoint->name);
    for (GList *link; (link = client->waiting.head ?: client->in_flight.head ?: client->retrying.head);)
        abort_with(link->data, error);
    handshake_stop(&client->handshake);
    g_clear_pointer(&client->connection, connection_close);
    client_unref(client);
}
