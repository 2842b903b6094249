#include "broker/broker_secrets.h"

#include "config/secrets.h"

void broker_secrets_add(struct broker *broker, const struct secrets *secrets)
{
    struct secrets *both = secrets_join(broker->secrets, secrets);
    secrets_unref(broker->secrets);
    broker->secrets = both;
}
