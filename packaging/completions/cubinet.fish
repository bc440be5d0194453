function __cubinet_candidates
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] --complete $words[2..-1] "$typed" 2>/dev/null | string match -e ''
end
complete -c cubinet -n '__cubinet_candidates >/dev/null' -f -a '(__cubinet_candidates)'
