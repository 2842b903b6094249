#include "base/text.h"
#include "cli/command.h"
#include "config/network_allowlist.h"

#include <stdio.h>

static struct {
    gboolean remove, json;
} options;

static const GOptionEntry entries[] = {
    {"remove", 0, 0, G_OPTION_ARG_NONE, &options.remove, "Take the hosts off the list instead"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print the list as JSON"},
    {0},
};

static void print_list(char **hosts)
{
    if (options.json) {
        g_autoptr(yyjson_mut_doc) doc = yyjson_mut_doc_new(NULL);
        command_print_json(json_write_built(
            yyjson_mut_arr_with_str(doc, (const char **)hosts, hosts ? g_strv_length(hosts) : 0)));
        return;
    }
    puts(hosts ? "Scripts may reach:" : "Scripts may reach no host.");
    each_string(host, hosts) {
        g_autofree char *shown = text_excerpt(host, 300);
        printf("  %s\n", shown);
    }
}

static int run(struct invocation *invocation, GError **error)
{
    struct workspace *workspace = command_workspace(invocation, error);
    g_autofree char *path = config_user_file(&invocation->flags);
    if (!workspace || (invocation->arg_count &&
                       !(options.remove ? network_allowlist_remove
                                        : network_allowlist_add)(path, invocation->args, error)))
        return 1;
    const struct config *config = workspace_config(workspace, error);
    if (config)
        print_list(config->sandbox.network);
    return !config;
}

const struct command allow_command = {
    .name = "allow",
    .arguments = "[HOST...]",
    .summary = "Let scripts reach a host, or list those that they may",
    .details = "A host is example.com (ports 80 and 443), *.example.com, example.com:8443 or\n"
               "localhost:5432. The list is sandbox.network in the user's configuration.\n",
    .options = entries,
    .max_args = -1,
    .is_users_own = true,
    .run = run,
};
