/* http and https URLs. */
#pragma once

#include "base/error.h"

/* Leaves the parts percent-encoded. Fails with BAD_ARGUMENTS for another scheme, and for a URL
 * whose host another parser might read differently. The error does not quote the URL. */
GUri *url_parse(const char *url, GError **error);

/* The port that would be dialled. */
int url_port(GUri *url);

/* "https://example.com:8443", in lower case and without a default port; NULL for a bad URL. */
char *url_origin(const char *url);
bool url_same_origin(const char *a, const char *b);

/* Whether the host is localhost or a loopback address. */
bool url_is_loopback(const char *url);
bool url_host_is_loopback(const char *host);

/* A link or a Location as an absolute URL, properly encoded; NULL unless it is http or https. */
char *url_resolve(const char *base, const char *reference);

/* Appends "name=value", encoded, to a query or a form. Does nothing if `value` is NULL. */
void url_add_field(GString *form, const char *name, const char *value);
