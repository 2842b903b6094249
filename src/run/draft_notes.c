#include "run/draft_notes.h"

#include "base/text.h"
#include "store/run_record.h"

void draft_notes_offer(GString *notes, struct workspace *workspace, gint64 run_id,
                       const GString *diff)
{
    g_autofree char *label = g_strconcat("draft after ", store_name(run_id).text, NULL);
    struct run_record record = {
        .id = store_new_id(workspace->store, NULL),
        .caller = workspace->caller,
        .tool = "diff",
        .script = label,
        .ending = "drafted",
        .output_bytes = diff->len,
        .reply = "",
        .bytes = diff->len,
        .text = diff->str,
    };
    if (!record.id)
        return;
    run_record_save(workspace->store, &record, NULL, NULL);
    text_append_line(notes, "diff in %s; to keep it: ctx_apply({\"id\":\"%s\"})",
                     store_name(record.id).text, store_name(run_id).text);
}
