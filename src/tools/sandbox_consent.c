#include "tools/sandbox_consent.h"

#include "access/host_rule.h"
#include "base/text.h"
#include "broker/approval.h"
#include "config/network_allowlist.h"

struct consenting {
    struct request *request;
    void (*then)(struct request *request);
    GStrv hosts; /* the new ones */
    GError *error;
};

static void consenting_free(struct consenting *consenting)
{
    g_strfreev(consenting->hosts);
    g_clear_error(&consenting->error);
    g_free(consenting);
}
typedef struct consenting Consenting;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Consenting, consenting_free)

static void allow_for_good(void *data)
{
    struct consenting *consenting = data;
    network_allowlist_add(consenting->request->config->user_file, consenting->hosts,
                          &consenting->error);
}

static void proceed(void *data)
{
    g_autoptr(Consenting) consenting = data;
    if (consenting->error)
        request_note(consenting->request, "allowed this once only: %s", consenting->error->message);
    consenting->then(consenting->request);
}

static void on_decided(const struct approval *approval, void *data)
{
    struct consenting *consenting = data;
    if (approval->error) {
        request_fail(consenting->request, approval->error);
        consenting_free(consenting);
    } else if (approval->choice) {
        loop_work(allow_for_good, proceed, consenting);
    } else {
        proceed(consenting);
    }
}

static bool find_new_hosts(struct consenting *consenting, char **wanted)
{
    each_string(entry, wanted) {
        struct host_rule rule;
        if (!host_rule_parse(entry, &rule, &consenting->error))
            return false;
        if (!host_rule_covers(consenting->request->config->sandbox.network, entry) &&
            !host_rule_covers(consenting->hosts, entry))
            text_list_take(&consenting->hosts, host_rule_entry(rule.host, rule.port));
    }
    return true;
}

struct caller sandbox_consent_caller(const struct request *request)
{
    struct caller caller = request_caller(request);
    if (caller.is_remote)
        caller.call = NULL;
    return caller;
}

static void ask(struct consenting *consenting)
{
    struct request *request = consenting->request;
    g_autofree char *hosts = consenting->hosts ? g_strjoinv(", ", consenting->hosts) : NULL;
    g_autofree char *action =
        hosts ? g_strconcat("Run this script, with network access to ", hosts, NULL)
              : g_strdup("Run this script outside the sandbox, with all of your files and network");
    g_autofree char *always =
        hosts ? g_strdup_printf("Always: any script may reach %s without asking", hosts) : NULL;
    struct approval_choice choices[] = {{"always", always}, {0}};
    struct question question = {action, yyjson_doc_get_root(request->arguments),
                                request->workspace->project->folder, hosts ? choices : NULL};

    struct caller caller = sandbox_consent_caller(request);
    approval_ask(request->workspace->broker, &caller, &question, on_decided, consenting);
}

void sandbox_consent_get(struct request *request, bool leaves_sandbox, char **hosts,
                         void (*then)(struct request *request))
{
    g_autoptr(Consenting) consenting = g_new(struct consenting, 1);
    *consenting = (struct consenting){request, then};
    if (!leaves_sandbox && !find_new_hosts(consenting, hosts))
        request_fail(request, consenting->error);
    else if (leaves_sandbox || consenting->hosts)
        ask(g_steal_pointer(&consenting));
    else
        then(request);
}
