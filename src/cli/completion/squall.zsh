#compdef squall
# Completion of squall for zsh. The program itself says what may come next.

_squall() {
  local -a line answer
  line=("${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}")
  line=("${(@)line/#\~\//$HOME/}")
  answer=("${(@f)$("$line[1]" __complete "${(@)line[2,-1]}" 2>/dev/null)}")
  compset -P 1 '--[^=]#='
  case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    programs) _alternative 'commands:command:_command_names -e' 'files:file:_files' ;;
    words)
      answer=("${(@)${(@)answer[2,-1]%$'\t'}/$'\t'/:}")
      _describe squall answer
      ;;
  esac
}

# From a folder in $fpath this file is the function's body; else it is being sourced.
if [[ $funcstack[1] == _squall ]]; then
  _squall "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _squall squall
fi
