#!/bin/sh
# Launches from Python, with each framework that this machine has.
set -u
cd "$(dirname "$0")/python" || exit 2
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null; then
  echo "skip  python: there is no \`python3\` of 3.9 or later"
  exit 0
fi
exec python3 -B -u python_checks.py python_ops.cubinet
