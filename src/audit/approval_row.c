#include "audit/approval_row.h"

void approval_answer_clear(struct approval_answer *answer)
{
    g_free(answer->who);
    g_free(answer->how);
    g_free(answer->choice);
    *answer = (struct approval_answer){0};
}

bool approval_row_offers(const struct approval_row *row, const char *choice)
{
    g_autoptr(yyjson_doc) choices = json_parse(row->choices, strlen(row->choices), NULL);
    json_each_item(offered, yyjson_doc_get_root(choices))
        if (choice && g_strcmp0(json_string(offered, "name"), choice) == 0)
            return true;
    return false;
}
