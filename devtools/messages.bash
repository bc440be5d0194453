# shellcheck shell=bash
# For ./dev: progress and errors.

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$1" >&2
  printf '  help: %s\n' "$2" >&2
  exit 2
}
