# shellcheck shell=bash
# For `./dev test NAME`: finds the folder of tests that a name stands for.

has_tests() { grep -rqs --include=CMakeLists.txt '^ *cubinet_add_test(' "$1"; }

component_names() {
  local folder
  while read -r folder; do
    ! has_tests "$folder" || echo "${folder#tests/}"
  done < <(find tests -mindepth 1 -type d | LC_ALL=C sort)
}

# Prints the folder for a component's name, or for the path of any of its files or folders:
#
#   fleet, tests/fleet/, tool/fleet/fleet.cpp    tests/fleet
#   fleet/plan, tool/fleet/plan                  tests/fleet/plan
#   runtime/loader                               tests/runtime, as the nearest that has tests
test_folder() {
  local name
  name=$(realpath -sm --relative-to=. -- "${1:-.}")
  name=${name#tests/}
  name=${name#tool/}
  [[ $name != cmake-modules* ]] || name=cmake
  if [[ -e tests/$name || -e tool/$name || -e $name ]]; then
    while [[ $name != .* ]]; do
      if has_tests "tests/$name"; then
        echo "tests/$name"
        return
      fi
      name=$(dirname -- "$name")
    done
  fi
  die "\`$1\` is not a component that has tests" \
    "give some of these names, or none for every test:
$(component_names | xargs | fold -s -w 80 | sed 's/^/    /; s/ $//')"
}
