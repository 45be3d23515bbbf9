# Completion of kernhone for fish. The program itself says what may come next.
function __kernhone_next
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] completion --next -- $words[2..] "$typed" 2>/dev/null
end
complete -c kernhone -f -a '(__kernhone_next)[2..]'
complete -c kernhone -F -n 'contains files (__kernhone_next)[1]'
