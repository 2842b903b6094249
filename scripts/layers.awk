# Reports each #include that reaches up the layers of docs/architecture.md.
BEGIN {
    count = split("base;store;mcp http;sandbox isolate;broker;run;tools;hosts ui;cli", rows, ";")
    for (row = 1; row <= count; row++)
        for (i = split(rows[row], folders, " "); i > 0; i--)
            layer[folders[i]] = row
}
/^#include "/ {
    split(FILENAME, from, "/")
    split(substr($2, 2), to, "/")
    if (layer[to[1]] > layer[from[2]]) {
        print FILENAME ":" FNR ": " from[2] " must not include from " to[1]
        failed = 1
    }
}
END { exit failed }
