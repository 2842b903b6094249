/* A server's entry in a host's settings, as our configuration would have it. */
#pragma once

#include "base/json.h"
#include "hosts/host.h"

/* `only_in` is as in struct import_candidate. NULL if the entry has no command or URL. */
yyjson_doc *import_entry_translate(struct host_scope scope, const struct project *here,
                                   const char *only_in, yyjson_val *entry);
