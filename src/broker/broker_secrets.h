/* Credentials that the broker masks beside its upstreams' own. */
#pragma once

#include "broker/broker.h"

/* From now on these, too, stay out of results, errors, approval forms and the audit log. */
void broker_secrets_add(struct broker *broker, const struct secrets *secrets);
