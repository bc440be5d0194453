"""Tensor maps, made from a framework's tensors."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

from . import _abi
from ._errors import ArgumentError, Unsuitable
from ._tensors import Layout, read_layout, stream_handle

# Each dtype's cubinet_element and size. A copy does no arithmetic, so where the driver has no
# such type, an unsigned one of the same size serves.
_ELEMENTS = {
    **dict.fromkeys(("uint8", "int8", "bool", "float8_e4m3fn", "float8_e5m2"), (0, 1)),
    **dict.fromkeys(("uint16", "int16"), (1, 2)),
    "uint32": (2, 4),
    "int32": (3, 4),
    "uint64": (4, 8),
    "int64": (5, 8),
    "float16": (6, 2),
    "float32": (7, 4),
    "float64": (8, 8),
    "bfloat16": (9, 2),
}
# In the order of their enums.
_SWIZZLES = (0, 32, 64, 128)
_L2_PROMOTIONS = (0, 64, 128, 256)

_SIZE = 128  # and the alignment


class TensorMap:
    """A CUtensorMap from `Bundle.tensor_map`. It keeps `tensor` alive, and `bytes` gives its own.

    A launch treats it as it would that tensor: it checks the GPU, and follows the stream.
    """

    def __init__(self, tensor: object, encoded: bytes, owner: object) -> None:
        self.tensor, self._encoded, self._owner = tensor, encoded, owner

    def __bytes__(self) -> bytes:
        return self._encoded

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a tensor map holds an address, so it cannot be pickled or copied")


def make_tensor_map(
    bundle: ctypes.c_void_p,
    tensor: object,
    box: Sequence[SupportsIndex],
    swizzle: int,
    l2_promotion: int,
    stream: object,
) -> TensorMap:
    subject = "the tensor"
    try:
        layout = read_layout(tensor)
        request = _describe(layout)
        subject = "`box`"
        request.box[: request.rank] = _sizes_of(box, request.rank)[::-1]
        subject = "`swizzle`"
        request.swizzle = _place_in(_SWIZZLES, swizzle)
        subject = "`l2_promotion`"
        request.l2_promotion = _place_in(_L2_PROMOTIONS, l2_promotion)
        subject = "`stream`"
        handle = layout.stream if stream is None else stream_handle(stream)
    except Unsuitable as problem:
        message = f"cannot make a tensor map: {subject} {problem}"
        raise ArgumentError(message, "INVALID_ARGUMENT") from None

    room = ctypes.create_string_buffer(2 * _SIZE)
    start = ctypes.addressof(room) + -ctypes.addressof(room) % _SIZE
    if status := _abi.bundle_tensor_map(bundle, handle, request, start):
        error = _abi.last_error(status)
        if isinstance(error, ArgumentError) and "]`" in str(error):
            error.args = (f"{error}\n  note: these indices count from the tensor's last dimension",)
        raise error
    return TensorMap(tensor, ctypes.string_at(start, _SIZE), layout.owner)


def _describe(layout: Layout) -> _abi.TiledTensor:
    if layout.dtype not in _ELEMENTS:
        raise Unsuitable(f"has elements of {layout.dtype}\n  help: view it as integers or floats")
    element, size = _ELEMENTS[layout.dtype]
    rank = len(layout.shape)
    if not 1 <= rank <= _abi.MAX_RANK:
        raise Unsuitable(f"has {rank} dimensions\n  help: reshape it to have 1 to {_abi.MAX_RANK}")
    if 0 in layout.shape:
        raise Unsuitable("is empty\n  help: skip the launch")
    extents, strides = layout.shape[::-1], layout.strides[::-1]
    if strides[0] != size and extents[0] != 1:
        raise Unsuitable(
            "is not contiguous in its last dimension\n  help: transpose it, or give a copy"
        )
    request = _abi.TiledTensor(ctypes.sizeof(_abi.TiledTensor), layout.address, element, rank)
    request.extents[:rank] = extents
    # A framework may give any stride to a dimension of one element, and the driver checks them all.
    request.strides[: rank - 1] = [0 if extents[i] == 1 else strides[i] for i in range(1, rank)]
    return request


def _sizes_of(box: Sequence[SupportsIndex], rank: int) -> list[int]:
    try:
        sizes = [operator.index(size) for size in box]
    except TypeError:
        sizes = []
    # ctypes would wrap a number that does not fit.
    if len(sizes) != rank or any(size.bit_length() > 63 for size in sizes):
        raise Unsuitable(f"is {box!r}\n  help: give a size for each of the {rank} dimensions")
    return sizes


def _place_in(offered: tuple[int, ...], value: int) -> int:
    if value not in offered:
        raise Unsuitable(f"is {value!r}\n  help: give one of {offered}, in bytes")
    return offered.index(value)
