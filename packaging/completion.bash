# Completes dowse's command line. Flags, options, tools and checks are learnt from the command.
# shellcheck shell=bash

# _dowse_offer WORD CHOICES
_dowse_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$2" -- "$1")
}

# _dowse_option COMMAND WORD, where the word is NAME or NAME=VALUE so far.
_dowse_option() {
    local forms name=${2%%=*} values
    forms=$("$1" options 2>/dev/null | cut -d ' ' -f 1)
    if [[ $2 != *=* ]]; then
        # shellcheck disable=SC2001 # it changes each line
        _dowse_offer "$2" "$(sed 's/=.*/=/' <<<"$forms")"
        [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null
        return
    fi
    cur=${2#*=}
    values=$(awk -F = -v name="$name" '$1 == name { print (NF > 1 ? $2 : "on|off") }' <<<"$forms")
    case $name:$values in
    libdir:* | incdir:*) _filedir -d ;;
    module:* | cpppath:*) _filedir ;;
    *'|'*) _dowse_offer "$cur" "${values//|/ }" ;;
    esac
}

# Fails unless the word before is a flag that takes an operand.
_dowse_operand() {
    [[ $prev =~ ^-[[:alpha:]]+$ ]] || return 1
    case $prev in
    *x) _dowse_option "$1" "$cur" ;;
    *s) _filedir d ;;
    *o) _filedir ;;
    *[LI]) _filedir -d ;;
    *p) _pids ;;
    *X) _dowse_offer "$cur" "a c s t" ;;
    *c)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -c -- "$cur")
        ;;
    *) "$1" --help 2>/dev/null | grep -q "^  -${prev: -1} [^ ]" || return 1 ;;
    esac
    return 0
}

_dowse() {
    local cur prev words cword command=${1/#\~\//$HOME/} help
    _init_completion -n =: || return
    _dowse_operand "$command" && return

    case ${words[1]}:$cword:$cur in
    *:1:-*) ;;
    *:1:*)
        help=$("$command" --help 2>/dev/null)
        _dowse_offer "$cur" "$(sed -n 's/^       dowse \([a-z]*\) .*/\1/p' <<<"$help")"
        return
        ;;
    tool:2:*)
        _dowse_offer "$cur" "$("$command" tools 2>/dev/null | awk '/^ / { print $1 }')"
        return
        ;;
    doctor:*)
        help=$("$command" doctor --help 2>/dev/null)
        _dowse_offer "$cur" "$(sed -n 's/^  \([a-z]*\) .*/\1/p' <<<"$help")"
        return
        ;;
    module:*:-*)
        _dowse_offer "$cur" "-o --help"
        return
        ;;
    tools:* | options:*) return ;;
    esac
    case ${words[1]}:$cur in
    *:-*)
        help=$("$command" --help 2>/dev/null)
        _dowse_offer "$cur" "$(sed -n 's/^  \(-.\) .*/\1/p' <<<"$help") --help --version"
        ;;
    replay:* | module:*) _filedir ;;
    esac
}

complete -F _dowse dowse
