# Reads the commands and options from the program's own help.
complete -c sluice -n __fish_use_subcommand -f \
    -a '(sluice --help | string replace -rf "^  ([a-z]+) +" "\$1"\t)'
complete -c sluice -n 'not __fish_use_subcommand; and string match -q -- "-*" (commandline -ct)' -f \
    -a '(sluice (commandline -opc)[2] --help 2>/dev/null | string replace -rf -- "^  (-., )?(--[a-z-]+).*" "\$2")'
