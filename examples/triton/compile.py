"""Compiles a Triton kernel for two GPUs, on a machine that needs neither.

Usage: python3 compile.py FOLDER
"""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

CAPABILITIES = (80, 90)
# What cubinet.toml declares. A cubin does not record its dynamic shared memory.
SHARED_MEMORY = 16


@triton.jit  # type: ignore[untyped-decorator]
def sum_rows(matrix: tl.tensor, sums: tl.tensor, columns: tl.tensor, STEP: tl.constexpr) -> None:
    row = tl.program_id(0)
    total = tl.zeros((STEP,), tl.float32)
    for start in range(0, columns, STEP):
        column = start + tl.arange(0, STEP)
        total += tl.load(matrix + row * columns + column, mask=column < columns, other=0.0)
    tl.store(sums + row, tl.sum(total))


def main(folder: Path) -> None:
    signature = {"matrix": "*fp32", "sums": "*fp32", "columns": "i32", "STEP": "constexpr"}
    source = ASTSource(sum_rows, signature, constexprs={"STEP": 512})
    for capability in CAPABILITIES:
        # With a target named, Triton does not look for a driver.
        target = GPUTarget("cuda", capability, warp_size=32)
        kernel = triton.compile(source, target=target, options={"num_warps": 4})
        needs = kernel.metadata
        if needs.shared > SHARED_MEMORY:
            sys.exit(f"declare shared_memory = {needs.shared}, here and in cubinet.toml")
        if needs.global_scratch_size or needs.profile_scratch_size:
            sys.exit("the kernel needs scratch memory, and main.cpp passes none")
        (folder / f"sum_rows.sm_{capability}.cubin").write_bytes(kernel.asm["cubin"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
