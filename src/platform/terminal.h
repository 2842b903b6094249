/* Questions for the person at the terminal. */
#pragma once

#include "base/error.h"

/* Whether a person can both see a question and answer it. */
bool terminal_is_present(void);

/* Prints the prompt and reads a line, trimmed and in lower case. It is empty if input has ended. */
char *terminal_ask(const char *prompt);

bool terminal_is_yes(const char *answer);
