"""Times a warm launch from Python beside a bare ctypes call of the same, on the simulated driver."""

import ctypes
import importlib.util
import os
import struct
import sys
import timeit

import cubinet
import device
import numpy
import simulated
from cubinet import _abi

CALLS = 1000
ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 100


class Exporter:
    """A DLPack producer that costs next to nothing."""

    def __init__(self):
        self.capsule = numpy.zeros(1, "f4").__dlpack__(max_version=(1, 0))

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream, max_version):
        return self.capsule


def bare_call(kernel):
    """With every argument ready, which no caller with changing tensors could have."""
    launch = _abi._library.cubinet_kernel_launch
    request = struct.pack("Q8x3I60x", 88, 1, 1, 1)  # a cubinet_launch with only a grid
    count, zeros = len(kernel.parameters), ctypes.create_string_buffer(8)
    arguments = (ctypes.c_void_p * count)(*[ctypes.addressof(zeros)] * count)
    sizes = (ctypes.c_size_t * count)(*[each.size for each in kernel.parameters])
    call = (ctypes.c_void_p(kernel._handle), request, arguments, sizes, ctypes.c_size_t(count))
    assert launch(*call) == 0
    return lambda zeros=zeros: launch(*call)


def main():
    device.use(0)
    ops = cubinet.Bundle(os.environ["OPS_BUNDLE"])
    scale, add, stream = ops["scale"], ops["add"], device.new_stream()
    values = {
        "addresses": ctypes.c_void_p(),
        "array interface": device.Array([0]),
        "DLPack": Exporter(),
    }
    if importlib.util.find_spec("torch"):
        values["PyTorch"] = importlib.import_module("torch").empty(1, device="cuda")

    cases = {("bare", 1): bare_call(scale), ("bare", 3): bare_call(add)}
    for name, x in values.items():
        cases[name, 1] = lambda x=x: scale.launch(x, 2.0, 0, grid=1)
        cases[name, 3] = lambda x=x: add.launch(x, x, x, 0, grid=1)
    name = f"{name}, on another stream"
    cases[name, 1] = lambda: scale.launch(x, 2.0, 0, grid=1, stream=stream)
    cases[name, 3] = lambda: add.launch(x, x, x, 0, grid=1, stream=stream)

    simulated.controls.sim_set_recording(False)
    best = dict.fromkeys(cases, float("inf"))
    for _ in range(ROUNDS):
        for key, case in cases.items():
            best[key] = min(best[key], timeit.timeit(case, number=CALLS) / CALLS * 1e6)

    print(f"{'Microseconds, on the SIMULATED driver':40}{'1 tensor':>20}{'3 tensors':>20}")
    for name in dict(iter(cases)):
        cells = (f"{best[name, n]:.2f} (+{best[name, n] - best['bare', n]:.2f})" for n in (1, 3))
        print(f"{name:40}", *(f"{cell:>20}" for cell in cells), sep="")


main()
