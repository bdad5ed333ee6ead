# Completion of squall for fish. The program itself says what may come next.

function __squall_complete
    set -l line (commandline --tokenize --current-process --cut-at-cursor | string replace --regex '^~/' "$HOME/")
    set -l word (commandline --current-token --cut-at-cursor)
    set -l answer ($line[1] __complete $line[2..] "$word" 2>/dev/null)
    set -l flag (string match --regex -- '^--[^=]*=' "$word")
    set -l value (string replace --regex -- '^--[^=]*=' '' "$word")
    switch "$answer[1]"
        case files
            set answer (__fish_complete_path "$value")
        case folders
            set answer (__fish_complete_directories "$value")
        case programs
            set answer (__fish_complete_command)
        case '*'
            set answer $answer[2..]
    end
    string join \n -- "$flag"$answer
end

complete --command squall --no-files --arguments '(__squall_complete)'
