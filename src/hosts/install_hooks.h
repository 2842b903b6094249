/* The part of installing that writes hooks. Private to this folder. */
#pragma once

#include "hosts/install.h"

bool install_hooks_add(struct changeset *changes, struct host_scope scope, GString *notes,
                       GError **error);
bool install_hooks_remove(struct changeset *changes, struct host_scope scope, GString *notes,
                          GError **error);

/* Adds the program that each of our hooks names, for one event or, with NULL, for all. */
void install_hooks_programs(struct changeset *changes, struct host_scope scope, const char *event,
                            GStrv *programs);
