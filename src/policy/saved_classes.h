/* The classes that a person has chosen for tools, each pinned to the tool as it was then. They are
 * in one file of the data folder, for all projects. These block. */
#pragma once

#include "policy/policy.h"

struct saved_class {
    enum tool_class class; /* CLASS_READ or CLASS_ALLOW */
    char digest[65];       /* from policy_digest() */
};

char *saved_classes_file(void);

/* Fails if that file is damaged, newer or unreadable, so that answers may have been lost. */
bool saved_classes_check(GError **error);

/* From policy_name() to struct saved_class. A file that cannot be read has no answers. */
GHashTable *saved_classes_load(void);

/* A set of changes, to be saved at once. CLASS_ASK forgets a tool. */
GHashTable *saved_classes_changes(void);
void saved_classes_change(GHashTable *changes, const struct policy *policy,
                          const struct catalog_tool *tool, enum tool_class class);
void saved_classes_put(GHashTable *changes, const char *name, enum tool_class class,
                       const char *digest);
bool saved_classes_save(GHashTable *changes, GError **error);
