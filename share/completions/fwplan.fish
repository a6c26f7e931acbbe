# Completion of fwplan for fish.

function __fwplan_candidates
    set -l typed (commandline -ct | string unescape)
    awk '@CANDIDATES@' (commandline -opc) "$typed"
end

function __fwplan_words
    set -l lines (__fwplan_candidates)
    string join \n -- $lines[2..]
    if test "$lines[1]" = directories
        __fish_complete_directories
    end
end

function __fwplan_takes_files
    set -l lines (__fwplan_candidates)
    test "$lines[1]" = files
end

complete -c fwplan --no-files --arguments '(__fwplan_words)'
complete -c fwplan --condition __fwplan_takes_files --force-files
