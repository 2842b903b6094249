#compdef sluice
# Reads the commands and options from the program's own help.
if (( CURRENT == 2 )); then
    local -a subcommands=(${(f)"$($words[1] --help | sed -nE 's/^  ([a-z]+) +/\1:/p')"})
    _describe command subcommands
elif [[ $PREFIX == -* ]]; then
    compadd -- ${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p')"}
else
    _files
fi
