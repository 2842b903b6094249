# Turns each "-- name: insert_run" section of an SQL file into the C string sql_insert_run.
/^-- name: / {
    printf "%sstatic const char sql_%s[] =\n", open ? ";\n" : "", $3
    open = 1
    next
}
/^[ \t]*(--|$)/ { next }
open {
    gsub(/[\\"]/, "\\\\&")
    print "    \"" $0 "\\n\""
}
END { if (open) print ";" }
