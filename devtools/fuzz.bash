# shellcheck shell=bash
# ./dev fuzz
: "${jobs:?}"

parsers=(architectures bitcode slicer splicer plan ptx tileir cubin fatbin elf bundle rewriter)

# fuzz_parser SECONDS NAME: prints a line of figures, or the finding. The corpus is kept.
fuzz_parser() {
  local seeds=build/tests/fuzz/seeds/$2 work=build/fuzz/runs/$2 dictionary=()
  [[ ! -f $seeds.dict ]] || dictionary=(-dict="$seeds.dict")
  mkdir -p "$work/corpus"
  if (ulimit -S -t "$1" && exec "build/fuzz/bin/fuzz_$2" -timeout=0 -report_slow_units=3600 \
    -malloc_limit_mb=256 -print_final_stats=1 -artifact_prefix="$work/" "${dictionary[@]}" \
    "$work/corpus" "$seeds") &>"$work/log"; then
    awk -v name="$2" '/^#[0-9]+.* cov: / { edges = $4 } /executed_units/ { runs = $2 }
      END { printf "%s: nothing found in %d inputs, which reached %d edges\n", name, runs, edges }
    ' "$work/log"
  else
    grep -v '^#[0-9]' "$work/log" | tail -n 80 >&2
    say "$2: a finding; the whole log is $work/log"
    return 1
  fi
}

dev_fuzz() {
  local seconds=600 name
  if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then seconds=$1 && shift; fi
  (($#)) || set -- "${parsers[@]}"
  set -- "${@/#pruner/slicer}" # its other name
  for name in "$@"; do
    printf '%s\n' "${parsers[@]}" | grep -qxF -- "$name" ||
      die "there is no parser \`$name\`" "give some of: ${parsers[*]}"
  done
  configure_with_tests
  compile --target fuzz_seeds
  build_sanitized fuzz "${@/#/fuzz_}"
  say "Fuzzing for $seconds CPU seconds each, $jobs at a time: $*"
  export -f fuzz_parser say
  printf '%s\n' "$@" | xargs -n 1 -P "$jobs" bash -c 'fuzz_parser "$@"' bash "$seconds" || return 1
}
