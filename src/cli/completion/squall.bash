# shellcheck shell=bash
# Completion of squall for bash. The program itself says what may come next.

_squall() {
  local rest=${COMP_LINE:0:COMP_POINT} words=() word i
  # bash cuts words at "=" and ":", so those with no space between are joined again.
  for ((i = 0; i <= COMP_CWORD; i++)); do
    if ((i == 0)) || [[ $rest == [[:space:]]* ]]; then words+=(""); fi
    rest=${rest#"${rest%%[![:space:]]*}"}
    word=${COMP_WORDS[i]}
    if ((i == COMP_CWORD)); then word=$rest; fi
    words[-1]+=$word
    rest=${rest:${#word}}
  done
  # Without eval, which would run what the line holds.
  for i in "${!words[@]}"; do
    word=${words[i]/#\~\//"$HOME/"}
    words[i]=${word//[\"\'\\]/}
  done

  local answer
  mapfile -t answer < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
  COMPREPLY=()
  case ${answer[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    programs)
      compopt -o default
      [[ $2 == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$2")
      ;;
    words) for word in "${answer[@]:1}"; do COMPREPLY+=("${word%%$'\t'*}"); done ;;
  esac
}

complete -F _squall squall
