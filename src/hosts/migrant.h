/* An MCP server in a host's settings, on its way behind Sluice. */
#pragma once

#include "broker/policy.h"
#include "hosts/install.h"

struct migrant {
    struct scope scope;
    char *path; /* of the host's file */
    char *name;
    yyjson_doc *original; /* its entry there */
    yyjson_doc *entry;    /* as our configuration would have it */
    GPtrArray *settings;  /* of yyjson_doc: the host's files that may hold rules about it */

    char *upstream; /* its name behind Sluice */
    char *obstacle; /* why it stays where it is, or NULL */
};

/* Adds the servers of one scope, other than Sluice, to an array from migrants_new(). */
GPtrArray *migrants_new(void);
bool migrants_find(GPtrArray *migrants, struct scope scope, GError **error);

/* Whether two entries in our form start the same server in the same way. */
bool migrant_entries_match(yyjson_val *a, yyjson_val *b);

/* The tools that its entry turns off by name: all that is known of one that has not answered. */
GStrv migrant_disabled_tools(const struct migrant *migrant);

/* CLASS_DENY or CLASS_ASK if the host's settings say so of this tool; else CLASS_READ. */
enum tool_class migrant_rule_for(const struct migrant *migrant, const char *tool);
