#!/bin/sh
# Checks and times cubinet on this machine's GPUs, and writes one record. It needs only the NVIDIA
# driver. `run.sh --help` lists the options.
# Exit status: 0 if all passed, 1 if something failed or did not fit the budget, 2 if nothing ran.
runner=$(dirname "$0")/runner

# A kit for another CPU, or one that lost its permissions in a copy, would give 126 or 127.
if ! "$runner" --help >/dev/null; then
  echo "Nothing ran on a GPU."
  exit 2
fi
exec "$runner" "$@"
