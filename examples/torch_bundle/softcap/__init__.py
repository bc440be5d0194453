"""Importing this registers torch.ops.softcap.apply(x, cap), which is cap * tanh(x / cap)."""

from pathlib import Path

import cubinet
import torch

_bundle = cubinet.Bundle(Path(__file__).with_name("softcap.cubinet"))
_kernels = {torch.float32: _bundle["softcap<float>"], torch.float64: _bundle["softcap<double>"]}


def _apply(x: torch.Tensor, cap: float) -> torch.Tensor:
    if x.dtype not in _kernels or cap <= 0:
        raise ValueError(f"softcap needs float32 or float64 and a positive cap: {x.dtype}, {cap}")
    out = x.new_empty(x.shape)
    if count := x.numel():
        with torch.cuda.device(x.device):
            _kernels[x.dtype].launch(x.contiguous(), out, count, cap, work=count)
    return out


apply = torch.library.custom_op("softcap::apply", _apply, mutates_args=(), device_types="cuda")
# This tells torch.compile the result's shape, with no launch.
apply.register_fake(lambda x, cap: x.new_empty(x.shape))
