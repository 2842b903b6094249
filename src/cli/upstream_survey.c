#include "cli/upstream_survey.h"

#include "base/text.h"

struct survey_wait {
    struct upstream_survey *findings;
    GError **error;
    bool is_done;
};

static void on_surveyed(const struct survey *answers, void *user)
{
    struct survey_wait *wait = user;
    wait->is_done = true;
    if (answers->error) {
        g_propagate_error(wait->error, g_error_copy(answers->error));
        return;
    }
    struct upstream_survey *findings = wait->findings = g_new(struct upstream_survey, 1);
    findings->catalogs = g_ptr_array_new_with_free_func((GDestroyNotify)catalog_unref);
    findings->faults = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    findings->policy = policy_ref(answers->policy);
    for (size_t i = 0; i < answers->count; i++) {
        const struct upstream_report *report = &answers->reports[i];
        if (report->error)
            g_ptr_array_add(findings->faults, g_error_copy(report->error));
        else
            g_ptr_array_add(findings->catalogs, catalog_ref(report->catalog));
    }
}

struct upstream_survey *upstream_survey_get(struct broker *broker, const char *only,
                                            enum survey_depth depth, GError **error)
{
    struct survey_wait wait = {.error = error};
    broker_survey(broker, only, depth, NULL, on_surveyed, &wait);
    loop_run_until(&wait.is_done);
    return wait.findings;
}

void upstream_survey_free(struct upstream_survey *findings)
{
    g_ptr_array_unref(findings->catalogs);
    g_ptr_array_unref(findings->faults);
    policy_unref(findings->policy);
    g_free(findings);
}

bool upstream_survey_check(const struct upstream_survey *findings, GError **error)
{
    if (findings->faults->len)
        g_propagate_error(error, g_error_copy(findings->faults->pdata[0]));
    return findings->faults->len == 0;
}

GArray *upstream_survey_tools(const struct upstream_survey *findings)
{
    GArray *tools = g_array_new(FALSE, FALSE, sizeof(struct catalog_tool));
    for (guint i = 0; i < findings->catalogs->len; i++) {
        struct catalog *catalog = findings->catalogs->pdata[i];
        for (guint at = 0; at < catalog_count(catalog); at++) {
            struct catalog_tool tool = catalog_at(catalog, at);
            g_array_append_val(tools, tool);
        }
    }
    return tools;
}

char *upstream_survey_describe(const struct upstream_survey *findings, struct catalog *catalog)
{
    guint counts[CLASS_DENY + 1] = {0}, total = catalog_count(catalog);
    for (guint i = 0; i < total; i++) {
        struct catalog_tool tool = catalog_at(catalog, i);
        counts[policy_class(findings->policy, &tool, NULL)]++;
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u tool%s", total, text_plural(total));
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        if (counts[i])
            g_string_append_printf(text, "%c %u %s", strchr(text->str, ':') ? ',' : ':', counts[i],
                                   tool_class_names[i]);
    return g_string_free(text, FALSE);
}
