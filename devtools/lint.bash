# shellcheck shell=bash
# ./dev lint
: "${root:?}" "${jobs:?}"

dev_lint() {
  need_packages git clang-format-22 clang-tidy-22 shellcheck
  local file files=() code=() compiled=() scripts=() python=() typed=() status=0
  if (($#)); then
    for file in "$@"; do
      files+=("$(cd "$OLDPWD" && realpath -e --relative-base="$root" -- "$file")")
    done
    [[ -f build/compile_commands.json ]] || dev_build --tests
  else
    dev_build --tests # some sources include generated headers
    mapfile -t files < <(git ls-files --cached --others --exclude-standard)
    ((${#files[@]})) || die "git lists no files here" "run this in a clone, or name the files"
  fi

  for file in "${files[@]}"; do
    [[ -f $file ]] || continue
    case $file in
      *.c | *.cpp)
        code+=("$file")
        if grep -qF "\"file\": \"$root/$file\"" build/compile_commands.json; then
          compiled+=("$file")
        elif (($#)); then
          say "clang-tidy leaves out $file, which is not in build/compile_commands.json"
        fi
        ;;
      *.h | *.hpp | *.cu | *.cuh) code+=("$file") ;;
      tests/*.py) python+=("$file") ;;
      *.py) python+=("$file") typed+=("$file") ;;
      *.bash) scripts+=("$file") ;;
      *) ! head -n 1 "$file" | grep -qE '^#!.*[/ ](ba)?sh$' || scripts+=("$file") ;;
    esac
  done

  say "clang-format: ${#code[@]} files"
  ((${#code[@]} == 0)) || clang-format-22 --dry-run --Werror "${code[@]}" || status=1
  say "shellcheck: ${#scripts[@]} files"
  ((${#scripts[@]} == 0)) || shellcheck --external-sources "${scripts[@]}" || status=1
  say "ruff and mypy: ${#python[@]} files"
  if ((${#python[@]})); then
    python_tool ruff check --quiet --no-cache "${python[@]}" || status=1
    python_tool ruff format --quiet --no-cache --diff "${python[@]}" || status=1
  fi
  ((${#typed[@]} == 0)) ||
    python_tool mypy --no-error-summary --cache-dir build/mypy "${typed[@]}" || status=1
  say "clang-tidy: ${#compiled[@]} files"
  ((${#compiled[@]} == 0)) || printf '%s\0' "${compiled[@]}" |
    xargs -0 -n 1 -P "$jobs" clang-tidy-22 -p build --quiet || status=1
  return "$status"
}
