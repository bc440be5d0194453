#!/bin/sh
# Checks cubinet's loader and kernels on this machine's GPUs. It needs only the NVIDIA driver.
# Exit status: 0 if all passed, 1 if something failed, 2 if nothing ran.
set -u
cd "$(dirname "$0")" || exit 2

echo "== The loader"
./checks kit_ptx.cubinet
case $? in
  0) status=0 ;;
  2 | 126 | 127)
    echo "Nothing ran on a GPU."
    exit 2
    ;;
  *) status=1 ;;
esac

echo "== The loader under CUDA_MODULE_LOADING=EAGER"
CUDA_MODULE_LOADING=EAGER ./checks kit_ptx.cubinet || status=1

echo "== Streams whose context is not current"
./streams || status=1

echo "== The GEMM example"
./gemm || status=1

# This makes the driver itself refuse machine code, so the loader's fallback meets a real refusal.
echo "== The GEMM example under CUDA_FORCE_PTX_JIT=1, where warnings are expected"
CUDA_FORCE_PTX_JIT=1 ./gemm || status=1

echo "== The example that splits a batch across the GPUs"
./several_gpus || status=1

echo "== Prebuilt images: Triton's cubins, nvcc's cubins, PTX and a fatbin"
./prebuilt || status=1

echo "== Launches from Python, with each framework that this machine has"
if python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null; then
  python3 python/python_checks.py python/python_ops.cubinet || status=1
else
  echo "skipped: there is no \`python3\` of 3.9 or later"
fi

echo "== The reference kernels: every variant that each GPU can run"
./kernels check reference-*.cubinet || status=1

echo "== The reference kernels: timings, beside cuBLAS and cuDNN if this machine has them"
./kernels time || status=1

echo "== A pruned program, and one whose PTX was assembled"
./pruned.sh programs || status=1

echo "== A pruned copy of this machine's PyTorch"
./pruned.sh torch || status=1

if [ "$status" = 0 ]; then
  echo "All checks passed."
else
  echo "Some checks FAILED."
fi
exit "$status"
