/* What `sluice doctor` finds. Each section is a function in its table (doctor.c). */
#pragma once

#include "base/json.h"
#include "run/workspace.h"

enum verdict {
    VERDICT_OK,
    VERDICT_NOTE,
    VERDICT_PROBLEM, /* makes the command fail */
};

struct doctor {
    struct workspace *workspace;
    struct config *config; /* NULL if it is broken */

    const char *section;
    yyjson_mut_doc *doc;
    yyjson_mut_val *rows; /* of {section, verdict, text} */
    bool has_problem;
};

/* The text may run to several lines, and must hold no secret. */
void doctor_add(struct doctor *doctor, enum verdict verdict, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

void doctor_sandbox(struct doctor *doctor);
void doctor_store(struct doctor *doctor);
void doctor_hosts(struct doctor *doctor);
