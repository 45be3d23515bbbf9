#compdef kernhone
# Completion of kernhone for zsh. The program itself says what may come next.
_kernhone() {
    local -a answers choices
    local answer
    answers=("${(@f)$(${~words[1]} completion --next -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
    for answer in "${(@)answers[2,-1]}"; do
        choices+=("${${answer/$'\t'/:}%:}")
    done
    (( $#choices )) && _describe kernhone choices
    if [[ $answers[1] == files ]]; then
        compset -P '--*='
        _files
    fi
    (( compstate[nmatches] ))
}
if [[ $funcstack[1] == _kernhone ]]; then
    _kernhone "$@"
else
    compdef _kernhone kernhone
fi
