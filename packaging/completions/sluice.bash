# shellcheck shell=bash
# Reads the commands and options from the program's own help.
_sluice() {
    local word=${COMP_WORDS[COMP_CWORD]} choices
    if [ "$COMP_CWORD" -eq 1 ]; then
        choices=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $word == -* ]]; then
        choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '^  (-., )?--[a-z-]+' |
            grep -oE -- '--.*')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _sluice sluice
