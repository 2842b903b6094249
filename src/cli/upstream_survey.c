#include "cli/upstream_survey.h"

#include "base/text.h"

struct survey_wait {
    struct upstream_survey *survey;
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
    struct upstream_survey *survey = wait->survey = g_new(struct upstream_survey, 1);
    survey->catalogs = g_ptr_array_new_with_free_func((GDestroyNotify)catalog_unref);
    survey->faults = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    survey->policy = policy_ref(answers->policy);
    for (size_t i = 0; i < answers->count; i++) {
        const struct upstream_report *report = &answers->reports[i];
        if (report->error)
            g_ptr_array_add(survey->faults, g_error_copy(report->error));
        else
            g_ptr_array_add(survey->catalogs, catalog_ref(report->catalog));
    }
}

struct upstream_survey *upstream_survey_get(struct broker *broker, const char *only,
                                            enum survey_depth depth, GError **error)
{
    struct survey_wait wait = {.error = error};
    broker_survey(broker, only, depth, NULL, on_surveyed, &wait);
    loop_run_until(&wait.is_done);
    return wait.survey;
}

void upstream_survey_free(struct upstream_survey *survey)
{
    if (!survey)
        return;
    g_ptr_array_unref(survey->catalogs);
    g_ptr_array_unref(survey->faults);
    policy_unref(survey->policy);
    g_free(survey);
}

bool upstream_survey_check(const struct upstream_survey *survey, GError **error)
{
    if (survey->faults->len)
        g_propagate_error(error, g_error_copy(survey->faults->pdata[0]));
    return survey->faults->len == 0;
}

GArray *upstream_survey_tools(const struct upstream_survey *survey)
{
    GArray *tools = g_array_new(FALSE, FALSE, sizeof(struct catalog_tool));
    for (guint i = 0; i < survey->catalogs->len; i++) {
        struct catalog *catalog = survey->catalogs->pdata[i];
        for (guint at = 0; at < catalog_count(catalog); at++) {
            struct catalog_tool tool = catalog_at(catalog, at);
            g_array_append_val(tools, tool);
        }
    }
    return tools;
}

char *upstream_survey_describe(const struct upstream_survey *survey, struct catalog *catalog)
{
    guint counts[CLASS_DENY + 1] = {0}, total = catalog_count(catalog);
    for (guint i = 0; i < total; i++) {
        struct catalog_tool tool = catalog_at(catalog, i);
        counts[policy_class(survey->policy, &tool, NULL)]++;
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u tool%s", total, text_plural(total));
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        if (counts[i])
            g_string_append_printf(text, "%c %u %s", strchr(text->str, ':') ? ',' : ':', counts[i],
                                   tool_class_names[i]);
    return g_string_free(text, FALSE);
}
