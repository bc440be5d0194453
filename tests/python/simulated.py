"""Watches the simulated driver, and does the work of the kernels that compute anything."""

import ctypes
import math
import os
import struct
import unittest
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_size_t, c_uint, c_void_p
from types import SimpleNamespace

import cubinet
import device

controls = ctypes.CDLL(os.environ["SIMULATOR_CONTROLS"])
launches = []


def floats(address, count):
    return (c_float * count).from_address(address)


def scale(threads, parameters):
    address, factor, count = struct.unpack("Qfi", parameters)
    values = floats(address, min(count, threads))
    values[:] = [value * factor for value in values]


def add(threads, parameters):
    *addresses, count = struct.unpack("QQQq", parameters)
    a, b, total = (floats(address, min(count, threads)) for address in addresses)
    total[:] = [x + y for x, y in zip(a, b)]


def double_slowly(threads, parameters):
    floats(*struct.unpack("Q", parameters), 1)[0] *= 2


def softcap(threads, parameters):
    *addresses, count, cap = struct.unpack("QQqf", parameters)
    given, result = (floats(address, min(count, threads)) for address in addresses)
    result[:] = [cap * math.tanh(value / cap) for value in given]


KERNELS = {
    "scale": scale,
    "add": add,
    "double_slowly": double_slowly,
    "_Z7softcapIfEvPKT_PS0_lS0_": softcap,
}


@ctypes.CFUNCTYPE(None, c_char_p, c_int, c_void_p, *[POINTER(c_uint)] * 2, c_void_p, c_size_t)
def observe(kernel, gpu, stream, grid, block, parameters, size):
    launch = SimpleNamespace(
        kernel=kernel.decode(),
        device=gpu,
        stream=stream or 0,
        grid=tuple(grid[:3]),
        block=tuple(block[:3]),
        parameters=ctypes.string_at(parameters, size),
    )
    launches.append(launch)
    if launch.kernel in KERNELS:
        KERNELS[launch.kernel](grid[0] * block[0], launch.parameters)


controls.sim_observe_launches(observe)


def waits():
    """Each as the stream that waits, the one that it waits for, and that one's GPU."""
    found, wait = [], ctypes.create_string_buffer(24)
    while controls.sim_wait(c_size_t(len(found)), byref(wait)) & 1:
        found.append(struct.unpack_from("QQi", wait))
    return found


def hold_up(stream, is_held=True):
    controls.sim_hold_up(c_void_p(stream), is_held)


class TestCase(unittest.TestCase):
    """Needs two GPUs."""

    def setUp(self):
        device.use(0)
        launches.clear()
        self.earlier_waits = len(waits())
        self.ops = cubinet.Bundle(os.environ["OPS_BUNDLE"])
        self.scale = self.ops["scale"]

    def waits(self):
        return waits()[self.earlier_waits :]

    def refused(self, words, kernel, *arguments, **how):
        before = len(launches)
        with self.assertRaises(cubinet.ArgumentError) as caught:
            self.ops[kernel].launch(*arguments, **({"grid": 1} | how))
        self.assertIn(words, str(caught.exception))
        self.assertIn("help: ", str(caught.exception))
        self.assertEqual(len(launches), before)
