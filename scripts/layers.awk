# Reports each #include that reaches up the order of docs/architecture.md. A folder's subfolders
# share its place, and so do folders joined by "+".
BEGIN {
    count = split("cli ui hosts server tools run sandbox draft proxy broker policy audit " \
                  "upstream signature catalog search web store mcp http db preview isolate " \
                  "config access base+platform", order, " ")
    for (place = 1; place <= count; place++)
        for (i = split(order[place], folders, "+"); i > 0; i--)
            depth[folders[i]] = place
}
function complain(message) {
    print FILENAME ":" FNR ": " message
    failed = 1
}
FNR == 1 {
    split(FILENAME, path, "/")
    folder = path[2]
    if (!(folder in depth))
        complain(folder " has no place in scripts/layers.awk")
}
/^#include "/ {
    split(substr($2, 2), target, "/")
    if (depth[target[1]] < depth[folder])
        complain(folder " must not include from " target[1])
}
END { exit failed }
