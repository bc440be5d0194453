#!/bin/sh
# Runs pruned code on this machine's GPUs. Usage: pruned.sh programs|torch
set -u
cd "$(dirname "$0")" || exit 2
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
fleet=$scratch/fleet.csv
nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv >"$fleet" || exit 1
status=0

# step NAME FAULT COMMAND...
step() {
  name=$1 fault=$2
  shift 2
  if "$@"; then
    echo "pass  $name"
  else
    echo "FAIL  $name: $fault"
    status=1
  fi
}

if [ "$1" = programs ]; then
  ./prune ordinary "$fleet" "$scratch/pruned" || exit 1
  step pruned "the program did not give its sum" "$scratch/pruned"
  # Were any PTX left, the driver could not use it.
  step assembled "the program did not give its sum" env CUDA_DISABLE_PTX_JIT=1 ./assembled
  exit "$status"
fi

if ! site=$(python3 torch_operations.py where 2>/dev/null); then
  echo "skip  torch: \`python3\` has no PyTorch for CUDA"
  exit 0
fi
python3 torch_operations.py run >"$scratch/expected" || {
  echo "FAIL  torch: PyTorch does not run here even as it is"
  exit 1
}

# First with NVIDIA's libraries as they are, then with those pruned too.
copy=$scratch/site
mkdir "$copy"
[ ! -d "$site/nvidia" ] || ln -s "$site/nvidia" "$copy"
for folder in torch nvidia; do
  [ -d "$site/$folder" ] || continue
  rm -f "$copy/$folder"
  ./prune "$site/$folder" "$fleet" "$copy/$folder" || exit 1
  PYTHONPATH=$copy python3 torch_operations.py run "$copy" >"$scratch/results"
  step "$folder" "the results differ" diff "$scratch/expected" "$scratch/results"
done
exit "$status"
