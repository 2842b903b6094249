#include "platform/terminal.h"

#include <stdio.h>
#include <unistd.h>

bool terminal_is_present(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

char *terminal_ask(const char *prompt)
{
    fputs(prompt, stdout);
    fflush(stdout);
    g_autofree char *line = NULL;
    size_t capacity = 0;
    if (getline(&line, &capacity, stdin) < 0)
        return g_strdup("");
    return g_ascii_strdown(g_strstrip(line), -1);
}

bool terminal_is_yes(const char *answer)
{
    return g_str_equal(answer, "y") || g_str_equal(answer, "yes");
}
