#include "cli/command.h"

static gboolean discards, accepts_partial;

static const GOptionEntry entries[] = {
    {"discard", 0, 0, G_OPTION_ARG_NONE, &discards, "Drop it instead"},
    {"partial", 0, 0, G_OPTION_ARG_NONE, &accepts_partial,
     "Apply a draft although one of its runs was cut off"},
    {0},
};

static int run(struct invocation *invocation, GError **error)
{
    return command_use_tool(invocation, &apply_tool,
                            json_new("{id: %s, discard: %b, partial: %b}", invocation->args[0],
                                     discards, accepts_partial),
                            error);
}

const struct command apply_command = {
    .name = "apply",
    .arguments = "ID",
    .summary = "Carry out what a run staged or drafted, as ctx_apply does",
    .options = entries,
    .min_args = 1,
    .max_args = 1,
    .is_users_own = true,
    .run = run,
};
