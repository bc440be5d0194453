"""`where` prints the folder that holds PyTorch. `run [FOLDER]` prints a hash of each result."""

import hashlib
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# With this, cuBLAS gives the same bits on every run.
os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
torch = importlib.import_module("torch")


def results(device: str) -> Iterator[tuple[str, Any]]:
    """PyTorch's own kernels of many files, and one call into each of NVIDIA's libraries."""
    functional = torch.nn.functional
    torch.manual_seed(1)
    matrix = torch.randn(256, 256, device=device)
    yield "random", matrix
    yield "elementwise", functional.gelu(matrix) * matrix.cos()
    yield "reduction", matrix.sum(1)
    yield "softmax", matrix.softmax(1)
    yield "sort", matrix.flatten().sort().values
    yield "layer_norm", functional.layer_norm(matrix, (256,))
    yield "matmul", matrix @ matrix
    yield "half matmul", matrix.half() @ matrix.half()
    heads = matrix.view(2, 4, 128, 64)
    yield "attention", functional.scaled_dot_product_attention(*[heads.half()] * 3)
    yield "convolution", functional.conv2d(heads, matrix.flatten()[:288].view(8, 4, 3, 3))
    yield "fft", torch.fft.rfft(matrix).abs()
    yield "solve", torch.linalg.solve(matrix, matrix.T)
    yield "sparse", torch.eye(256, device=device).to_sparse_csr() @ matrix


def main(command: str, expected_site: str = "") -> None:
    site = Path(str(torch.__file__)).parents[1]
    if torch.version.cuda is None:
        sys.exit("this PyTorch is not for CUDA")
    if command == "where":
        print(site)
        return
    if expected_site and site != Path(expected_site):
        sys.exit(f"PyTorch came from {site}, and not from the pruned copy")
    torch.backends.cudnn.deterministic = True
    for name, result in results("cuda"):
        print(name, hashlib.sha256(repr(result.tolist()).encode()).hexdigest())


if __name__ == "__main__":
    main(*sys.argv[1:])
