/* The credentials in the configuration, kept in order to blot them out: upstreams repeat them in
 * errors and in results. Once filled, a set is shared by reference and any thread may use it. */
#pragma once

#include "base/json.h"
#include "config/config.h"

#define SECRETS_MASK "[secret]"
#define SECRETS_NOTE SECRETS_MASK " replaces a credential in a result; do not write it back"

struct secrets;

struct secrets *secrets_new(void);
struct secrets *secrets_copy(const struct secrets *secrets);
struct secrets *secrets_ref(struct secrets *secrets);
void secrets_unref(struct secrets *secrets);

/* Adds what is a credential in an entry, judging by names and looks (docs/upstreams.md). */
void secrets_learn(struct secrets *secrets, const struct upstream_config *entry,
                   const struct project *project);

/* A copy with SECRETS_MASK for each credential. */
char *secrets_mask(const struct secrets *secrets, const char *text);
GError *secrets_mask_error(const struct secrets *secrets, const GError *error);

/* Likewise for every string and key, as compact text: for the log. */
char *secrets_write_json(const struct secrets *secrets, yyjson_val *value);

/* For what is acted on: results, catalogs and what a person approves. It spares a password that is
 * a mere word, which such data holds by chance. NULL if there was nothing to mask. */
yyjson_doc *secrets_mask_data(const struct secrets *secrets, yyjson_val *value);

/* Whether any string or key holds SECRETS_MASK, as it is or in base64. */
bool secrets_has_mask(yyjson_val *value);
