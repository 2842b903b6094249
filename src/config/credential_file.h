/* The kinds of file in which projects keep credentials, and how each is written. */
#pragma once

#include "config/secrets.h"

/* Going by a file's name alone. Examples, such as .env.example, are not among them. */
bool credential_file_is_named(const char *name);

/* Adds the credentials in `text`, which is UTF-8 with LF. `examples` is the text of the examples
 * beside the file: a value that they show is no secret. */
void credential_file_learn(struct secrets *secrets, const char *name, const char *text,
                           const char *examples);

/* The same for a repository's configuration. */
void credential_file_learn_git(struct secrets *secrets, const char *text);
