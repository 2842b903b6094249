/* The scripts, pages and texts that the build put into the program (cmake/embed.cmake). */
#pragma once

struct embedded_file {
    const char *path; /* from the top of the source tree: "sdk/node.cjs" */
    const char *text;
};

/* Ends with a row of NULLs. */
extern const struct embedded_file embedded_files[];

/* NULL if there is no such file. */
const char *embedded_text(const char *path);
