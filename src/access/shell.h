/* The commands in a shell script, as far as reading it can tell. Nothing is expanded or run, so a
 * script that computes its commands hides them. Any text is accepted, in linear time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct shell_script {
    /* Of GStrv: the words of each command, without quotes, redirections or leading assignments.
     * Those in $(...), `sh -c` and `eval` are here too, and `sudo rm x` is followed by `rm x`. */
    GPtrArray *commands;
    GStrv written; /* the files that output is redirected to */

    /* It is only commands in a row, with every word as written and all output left to the caller.
     */
    bool is_plain;
};

struct shell_script shell_read(const char *text);
void shell_script_clear(struct shell_script *script);
typedef struct shell_script ShellScript;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShellScript, shell_script_clear)

/* The name of a command's program, without its folder. */
const char *shell_program(char *const *words);

/* Whether `word` is among the words of `list`, which spaces separate. */
bool shell_is_one_of(const char *word, const char *list);

/* The first of the patterns that fits a command of the script, or NULL. `*` stands for anything,
 * and a final " *" for nothing too: "git push *" fits "git push" but not "git pushy". */
const char *shell_find_match(const struct shell_script *script, char *const *patterns);

/* The word, in quotes if it needs them. */
char *shell_quote(const char *word);
