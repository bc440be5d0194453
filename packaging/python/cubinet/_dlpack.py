"""Reads a tensor through DLPack.

The capsule is never marked as used, so it stays the tensor's owner: to drop it is to release that.
"""

from __future__ import annotations

import ctypes
import struct
from ctypes import c_char, c_char_p, c_int64, c_void_p, py_object
from typing import Any

from ._errors import Unsuitable
from ._tensors import Tensor, is_contiguous

NO_SYNCHRONISATION = -1

_CUDA = 2
_CUDA_MANAGED = 13
_READ_ONLY = 1
_IS_COPY = 2

# The major version and the flags, which come before the tensor in a versioned capsule.
_HEADER = struct.Struct("=I20xQ")
# DLTensor without its device: data, dimensions, type code, bits, lanes, shape, strides and offset.
_TENSOR = struct.Struct("=Q8xiBBHQQQ")
_Memory = c_char * (_HEADER.size + _TENSOR.size)
_Extents = c_int64 * 64  # only the first few are read

_DTYPES = {
    (code, bits, 1): f"{name}{bits}"
    for code, name in {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}.items()
    for bits in (8, 16, 32, 64, 128)
} | {(6, 8, 1): "bool", (10, 8, 1): "float8_e4m3fn", (12, 8, 1): "float8_e5m2"}

_name_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_address_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def device_of(value: Any) -> int | None:
    """None for managed memory, which any GPU can use."""
    kind, ordinal = value.__dlpack_device__()
    if kind == _CUDA:
        return int(ordinal)
    if kind == _CUDA_MANAGED:
        return None
    raise Unsuitable("is not in a CUDA GPU's memory", "copy it to the GPU")


def export(value: Any, stream: int) -> tuple[Tensor, object]:
    """The tensor and its owner. The producer has `stream` wait until the tensor is ready."""
    stream = stream or 1  # DLPack's number for the legacy stream
    try:
        capsule = value.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # from a producer older than DLPack 1.0
        capsule = value.__dlpack__(stream=stream)

    name = _name_of(capsule)
    memory = _Memory.from_address(_address_in(capsule, name))
    flags = start = 0
    if name == b"dltensor_versioned":
        major, flags = _HEADER.unpack_from(memory)
        start = _HEADER.size
        if major != 1:
            raise Unsuitable(f"uses version {major} of DLPack", "upgrade cubinet")
    data, rank, code, bits, lanes, shape, strides, offset = _TENSOR.unpack_from(memory, start)
    return (
        data + offset,
        _DTYPES.get((code, bits, lanes)) or f"DLPack's type ({code}, {bits}, {lanes})",
        strides == 0
        or rank == 0
        or is_contiguous(
            _Extents.from_address(shape)[:rank], _Extents.from_address(strides)[:rank], 1
        ),
        flags & (_READ_ONLY | _IS_COPY) != 0,  # what is written to a copy is lost
        None,
        None,
    ), capsule
