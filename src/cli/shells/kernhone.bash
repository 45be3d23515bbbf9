# Completion of kernhone for bash. The program itself says what may come next.
_kernhone() {
    local line=${COMP_LINE:0:COMP_POINT} words answers answer
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=("")
    mapfile -t answers < <("${1/#\~/$HOME}" completion --next -- "${words[@]:1}" 2>/dev/null)
    # Bash replaces only what follows the word's last = or :.
    local kept=${words[-1]%"${words[-1]##*[=:]}"}
    COMPREPLY=()
    for answer in "${answers[@]:1}"; do
        answer=${answer%%$'\t'*}
        COMPREPLY+=("${answer#"$kept"}")
    done
    [[ ${answers[0]-} == files ]] || return 0
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
}
complete -F _kernhone kernhone
