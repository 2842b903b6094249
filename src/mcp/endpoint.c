#include "mcp/endpoint.h"

#include "http/client.h"

struct copy {
    struct mcp_endpoint endpoint;
    GStringChunk *strings;
};

const struct mcp_endpoint *mcp_endpoint_copy(const struct mcp_endpoint *endpoint)
{
    struct copy *copy = g_atomic_rc_box_new(struct copy);
    *copy = (struct copy){*endpoint, g_string_chunk_new(256)};
    struct mcp_endpoint *own = &copy->endpoint;
    own->argv = g_strdupv(endpoint->argv);
    own->env = g_strdupv(endpoint->env);
    own->headers = g_strdupv(endpoint->headers);
    const char **strings[] = {&own->name,
                              &own->cwd,
                              &own->url,
                              &own->type,
                              &own->proxy,
                              &own->ca_file,
                              &own->oauth.client_id,
                              &own->oauth.client_secret,
                              &own->oauth.scope,
                              &own->oauth.grant};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        if (*strings[i])
            *strings[i] = g_string_chunk_insert(copy->strings, *strings[i]);
    return own;
}

const struct mcp_endpoint *mcp_endpoint_ref(const struct mcp_endpoint *endpoint)
{
    return g_atomic_rc_box_acquire((void *)endpoint);
}

static void copy_clear(void *data)
{
    struct copy *copy = data;
    g_strfreev(copy->endpoint.argv);
    g_strfreev(copy->endpoint.env);
    g_strfreev(copy->endpoint.headers);
    g_string_chunk_free(copy->strings);
}

void mcp_endpoint_unref(const struct mcp_endpoint *endpoint)
{
    g_atomic_rc_box_release_full((void *)endpoint, copy_clear);
}

bool mcp_endpoint_has_own_credentials(const struct mcp_endpoint *endpoint)
{
    return http_has_header(endpoint->headers, "Authorization");
}

bool mcp_endpoint_is_sse(const struct mcp_endpoint *endpoint)
{
    return endpoint->type && g_ascii_strcasecmp(endpoint->type, "sse") == 0;
}
