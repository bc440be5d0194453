"""cubinet.h, for ctypes. The package has its own copy of the runtime, with the decoder."""

from __future__ import annotations

import ctypes
from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    py_object,
)
from pathlib import Path
from typing import Any

from ._errors import Error, error_for

Dim3 = c_uint32 * 3
MAX_RANK = 5

VERDICTS = {10: "native", 20: "jit", 30: "unknown", 40: "partial", 60: "fails"}


class Choice(Structure):
    """As much of cubinet_choice as is used."""

    _fields_ = (
        ("struct_size", c_size_t),
        ("target", c_char_p),
        ("source", c_char_p),
        ("requirement", c_char_p),
        ("is_ptx", c_int),
        ("block", Dim3),
        ("cluster", Dim3),
        ("tile", Dim3),
        ("dynamic_shared_memory", c_uint32),
    )


class Gpu(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("name", c_char_p),
        ("sm", c_int),
        ("driver", c_char_p),
        ("cuda", c_int),
        ("jit_disabled", c_int),
        ("shared_memory", c_uint64),
    )


class TiledTensor(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("address", c_void_p),
        ("element", c_int),
        ("rank", c_uint32),
        ("extents", c_int64 * MAX_RANK),
        ("strides", c_int64 * (MAX_RANK - 1)),
        ("box", c_int64 * MAX_RANK),
        ("element_strides", c_int64 * MAX_RANK),
        ("interleave", c_int),
        ("swizzle", c_int),
        ("l2_promotion", c_int),
        ("fill", c_int),
    )


_library = ctypes.CDLL(str(Path(__file__).with_name("libcubinet_python.so")))


def _function(name: str, result: type | None, *parameters: type) -> Any:
    function = _library["cubinet_" + name]
    function.restype = result
    function.argtypes = parameters
    return function


_status_name = _function("status_name", c_char_p, c_int)
_last_error = _function("last_error", c_char_p)
_last_driver_error = _function("last_driver_error", c_int)

bundle_open_file = _function("bundle_open_file", c_int, c_char_p, POINTER(c_void_p))
bundle_close = _function("bundle_close", None, c_void_p)
bundle_name = _function("bundle_name", c_char_p, c_void_p)
bundle_kernel = _function("bundle_kernel", c_void_p, c_void_p, c_size_t)
bundle_find_kernel = _function(
    "bundle_find_kernel", c_int, c_void_p, c_char_p, c_char_p, POINTER(c_void_p)
)
bundle_tensor_map = _function(
    "bundle_tensor_map", c_int, c_void_p, c_void_p, POINTER(TiledTensor), c_void_p
)
kernel_name = _function("kernel_name", c_char_p, c_void_p)
kernel_symbol = _function("kernel_symbol", c_char_p, c_void_p)
kernel_module = _function("kernel_module", c_char_p, c_void_p)
kernel_parameter = _function("kernel_parameter", c_char_p, c_void_p, c_size_t, POINTER(c_size_t))
kernel_predict = _function(
    "kernel_predict",
    c_int,
    c_void_p,
    POINTER(Gpu),
    POINTER(POINTER(Choice)),
    POINTER(c_int),
    POINTER(c_char_p),
)

# These are the package's own, from ../native. The first two keep the GIL, to make objects.
launcher = ctypes.PYFUNCTYPE(py_object, c_void_p, c_void_p, py_object, py_object)(
    ("cubinet_python_launcher", _library)
)
capsule_layout = ctypes.PYFUNCTYPE(py_object, py_object, py_object)(
    ("cubinet_python_capsule_layout", _library)
)
culprit = _function("python_culprit", c_int)
destroy_if_done = _function("python_destroy_if_done", c_bool, c_void_p)
relax_capture_mode = _function("python_relax_capture_mode", None)


def text(encoded: bytes) -> str:
    return encoded.decode(errors="replace")


def last_error(status: int) -> Error:
    name = text(_status_name(status)).removeprefix("CUBINET_ERROR_")
    return error_for(name, text(_last_error()), _last_driver_error())


def check_status(status: int) -> None:
    if status != 0:
        raise last_error(status)


VERSION = text(_function("version", c_char_p)())
