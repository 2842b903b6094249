#include "sandbox/write_rules.h"

#include "access/protected_names.h"
#include "base/files.h"
#include "platform/path.h"
#include "sandbox/plan.h"

static const char configuration_reason[] =
    "scripts may not create, change, move or remove the configuration of agents and editors, which "
    "runs code outside the sandbox; use your own edit tool, or the user can name it in "
    "sandbox.write";

struct write_rules {
    GPtrArray *tops; /* parents first */
    GPtrArray *reserved;
};

struct write_rules *write_rules_new(GVariant *plan)
{
    struct write_rules *rules = g_new(struct write_rules, 1);
    *rules = (struct write_rules){g_ptr_array_new(), g_ptr_array_new()};
    for (struct plan_step step = {0}; plan_next_rule(plan, &step);)
        if (step.kind == STEP_TOP || step.kind == STEP_RESERVE)
            g_ptr_array_add(step.kind == STEP_TOP ? rules->tops : rules->reserved,
                            (char *)step.target);
    return rules;
}

void write_rules_free(struct write_rules *rules)
{
    if (!rules)
        return;
    g_ptr_array_unref(rules->tops);
    g_ptr_array_unref(rules->reserved);
    g_free(rules);
}

/* The length of the innermost top around `path`, or 0. */
static size_t find_top(const struct write_rules *rules, const char *path)
{
    for (guint i = rules->tops->len; i-- > 0;)
        if (files_is_within(path, rules->tops->pdata[i]))
            return strlen(rules->tops->pdata[i]);
    return 0;
}

bool write_rules_give_up_git(const struct write_rules *rules, const char *path)
{
    for (guint i = 0; i < rules->tops->len; i++) {
        const char *top = rules->tops->pdata[i], *name = path_name(top);
        if (g_str_equal(name, ".git") && strncmp(path, top, name - top) == 0)
            return true;
    }
    return false;
}

/* A symlink on the way to a reserved path could lead anywhere. */
static size_t find_reserved(const struct write_rules *rules, const struct write *write,
                            bool lays_link)
{
    for (guint i = 0; i < rules->reserved->len; i++) {
        const char *reserved = rules->reserved->pdata[i];
        if (files_is_within(write->path, reserved))
            return strlen(reserved);
        if (lays_link && files_is_within(reserved, write->path))
            return strlen(write->path);
    }
    return 0;
}

bool write_rules_allow(const struct write_rules *rules, const struct write *write,
                       struct write_refusal *refusal)
{
    const char *path = write->path;
    size_t top = find_top(rules, path);
    if (top == 0)
        return true;

    bool lays_link = write->type == FILE_IS_LINK && write->kind <= WRITE_REPLACE;
    size_t length =
        protected_names_find_configuration(path, top) ?: find_reserved(rules, write, lays_link);
    if (!length && lays_link && protected_names_start_with(path_name(path)) &&
        !protected_names_in_packages(path + top))
        length = strlen(path);
    if (length) {
        *refusal = (struct write_refusal){length, configuration_reason};
        return false;
    }
    return true;
}

static bool is_plain_package(const struct write_rules *rules, const char *path)
{
    const char *inside = path + find_top(rules, path);
    return protected_names_in_packages(inside) && !protected_names_cover(inside);
}

bool write_rules_ignore_move(const struct write_rules *rules, const char *from, const char *to)
{
    return rules->reserved->len == 0 && is_plain_package(rules, from) &&
           is_plain_package(rules, to);
}
