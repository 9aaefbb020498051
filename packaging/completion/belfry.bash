# Completion for belfry. Commands and flags come from the program's own help.
# shellcheck shell=bash

_belfry() {
    local program=$1 word=$2 previous=$3 choices=
    if ((COMP_CWORD == 1)); then
        choices=$("$program" --help | sed -n 's/^  \([a-z][a-z-]*\)   *[A-Z].*/\1/p')
    elif [[ $word == -* ]]; then
        choices=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(--[a-z-]*\).*/\1/p')
    else
        case $COMP_CWORD:${COMP_WORDS[1]}:$previous in
        2:import:*) choices='notifications users marks' ;;
        2:user:*) choices='list show set add-label remove-label set-mutes erase' ;;
        3:mark:[^-]*) choices='read unread seen unseen archived unarchived deleted' ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _belfry belfry
