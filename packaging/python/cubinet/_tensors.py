"""Reads a tensor of any framework into one description, importing none of them.

The way is chosen by what it can tell of streams. The CUDA array interface names the producer's
stream, and so comes first. DLPack names none, and has the producer wait for ours. PyTorch's
own exports name none either, refuse tensors that need gradients, and take longer than a launch, so
its tensors are read through their methods.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Optional, Union

from . import _abi
from ._errors import Unsuitable

# The GPU, or None if the address decides; the producer's stream, if it names one; the address; the
# dtype as NumPy names it; whether it is contiguous; and whether it is read-only. A tensor that DLPack
# is to export, once the launch's stream is known, has only the first.
Description = Union[tuple[Optional[int], Optional[int], int, str, bool, bool], tuple[Optional[int]]]
Reader = Callable[[Any], Description]


class Layout(NamedTuple):
    """What a tensor map needs of a tensor, which is more than a launch does."""

    address: int
    dtype: str
    shape: Sequence[int]
    strides: Sequence[int]  # in bytes
    stream: int | None = None
    owner: object = None  # a DLPack capsule, which the address is good for


class _Readers(dict[type, Reader]):
    def __missing__(self, kind: type) -> None:
        return None


class _DlpackDtypes(dict[int, str]):
    """By the four bytes of a DLDataType."""

    def __missing__(self, dtype: int) -> str:
        return f"DLPack's type ({dtype & 0xFF}, {dtype >> 8 & 0xFF}, {dtype >> 16})"


READERS = _Readers()

_LARGEST_OFFSET = 1 << 40

# How frameworks refuse the array interface for a device or a dtype.
_REFUSALS = (AttributeError, BufferError, KeyError, RuntimeError, TypeError, ValueError)

_KINDS = {"i": "int", "u": "uint", "f": "float", "c": "complex"}
_TYPESTRS = {"|b1": "bool"} | {
    f"{order}{kind}{size}": f"{name}{8 * size}"
    for kind, name in _KINDS.items()
    for size in (1, 2, 4, 8, 16)
    for order in "<|="
}

_DLPACK_CUDA = 2
_DLPACK_MANAGED = 13
_DLPACK_NAMES = {(6, 8): "bool", (10, 8): "float8_e4m3fn", (12, 8): "float8_e5m2"} | {
    (code, bits): f"{name}{bits}"
    for code, name in {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}.items()
    for bits in (8, 16, 32, 64, 128)
}
DLPACK_DTYPES = _DlpackDtypes(
    {code | bits << 8 | 1 << 16: name for (code, bits), name in _DLPACK_NAMES.items()}
)


def add_reader(value: object) -> None:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        READERS[type(value)] = _torch_reader(torch)
    elif hasattr(value, "__dlpack__") and not _names_its_stream(value):
        READERS[type(value)] = _read_dlpack_device
    elif hasattr(value, "__cuda_array_interface__"):
        READERS[type(value)] = _read_array_interface
    else:
        raise _no_tensor(value)


def read_layout(value: Any) -> Layout:
    if type(value) not in READERS:
        if not hasattr(value, "__dlpack__") and not hasattr(value, "__cuda_array_interface__"):
            raise Unsuitable(
                f"is of type `{type(value).__name__}`\n  help: give a tensor on the GPU"
            )
        add_reader(value)
    description = READERS[type(value)](value)
    if len(description) == 1:
        return _dlpack_layout(export_dlpack(value))
    device, stream, address, dtype, _, _ = description
    if device is not None:  # only PyTorch's reader knows it
        strides = [stride * value.element_size() for stride in value.stride()]
        return Layout(address, dtype, tuple(value.shape), strides, stream)
    interface = value.__cuda_array_interface__
    shape = interface["shape"]
    strides = interface.get("strides") or _dense_strides(shape, _item_size(interface["typestr"]))
    return Layout(address, dtype, shape, strides, stream)


def _dlpack_layout(capsule: object) -> Layout:
    if (found := _abi.capsule_layout(capsule, DLPACK_DTYPES)) is None:
        raise Unsuitable("uses an unknown version of DLPack\n  help: upgrade cubinet")
    address, dtype, size, shape, strides = found
    shape = memoryview(shape).cast("q").tolist()
    strides = [stride * size for stride in memoryview(strides).cast("q")]
    return Layout(address, dtype, shape, strides or _dense_strides(shape, size), owner=capsule)


def _dense_strides(shape: Sequence[int], item_size: int) -> list[int]:
    return [item_size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _item_size(typestr: str) -> int:
    return int(typestr[2:].partition("[")[0])


def export_dlpack(value: Any, stream: int = -1) -> object:
    """The producer has `stream` wait until the tensor is ready. With -1, nothing waits."""
    if stream == -1 and type(value).__module__.startswith("jax"):
        return value.__dlpack__()  # it would give the driver -1 as a stream
    stream = stream or 1  # DLPack's number for the legacy stream
    try:
        return value.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # from a producer older than DLPack 1.0
        return value.__dlpack__(stream=stream)


def stream_handle(stream: Any) -> int:
    """Of a number, or of a framework's stream. The legacy stream is always zero."""
    if type(stream) is not int:
        if hasattr(stream, "cuda_stream"):
            stream = stream.cuda_stream
        elif hasattr(stream, "__cuda_stream__"):
            stream = stream.__cuda_stream__()[1]
        elif hasattr(stream, "ptr"):
            stream = stream.ptr
        elif hasattr(stream, "native_handle"):
            stream = stream.native_handle
    if type(stream) is not int or not 0 <= stream < 1 << 64:
        raise Unsuitable(
            f"is {stream!r}\n  help: give a framework's stream, or its handle as an `int`"
        )
    return 0 if stream == 1 else stream


def _names_its_stream(value: Any) -> bool:
    try:
        return "stream" in value.__cuda_array_interface__
    except _REFUSALS:
        return False


def _no_tensor(value: object) -> Unsuitable:
    return Unsuitable(
        f"is of type `{type(value).__name__}`\n"
        "  help: give a tensor on the GPU, None, or an address as `ctypes.c_void_p`"
    )


# Objects of one type may offer different things, so each of these two can pass to the other.
def _read_dlpack_device(value: Any) -> Description:
    if not hasattr(value, "__dlpack_device__"):
        return _read_array_interface(value)
    kind, ordinal = value.__dlpack_device__()
    if kind == _DLPACK_CUDA:
        return (ordinal,)
    if kind == _DLPACK_MANAGED:
        return (None,)
    raise Unsuitable("is not in a CUDA GPU's memory\n  help: copy it to the GPU")


def _read_array_interface(value: Any) -> Description:
    try:
        interface = value.__cuda_array_interface__
    except _REFUSALS as refusal:
        if hasattr(value, "__dlpack_device__"):
            return _read_dlpack_device(value)
        if isinstance(refusal, AttributeError):
            raise _no_tensor(value) from None
        raise
    if interface.get("mask") is not None:
        raise Unsuitable("has a mask\n  help: give its data and its mask as two arrays")
    address, read_only = interface["data"]
    if address == 0 and 0 not in interface["shape"]:
        raise Unsuitable("has elements, but no address\n  help: give an array that is allocated")
    typestr, strides = interface["typestr"], interface.get("strides")
    stream = interface.get("stream")
    return (
        None,
        0 if stream == 1 else stream,
        address,
        # NumPy's codes have none for bfloat16 or the 8-bit floats.
        _TYPESTRS.get(typestr) or str(getattr(value, "dtype", typestr)),
        strides is None or _is_contiguous(interface["shape"], strides, _item_size(typestr)),
        read_only,
    )


def _is_contiguous(shape: Sequence[int], strides: Sequence[int], expected: int) -> bool:
    for axis in reversed(range(len(shape))):
        if strides[axis] != expected and shape[axis] != 1:
            return 0 in shape
        expected *= shape[axis]
    return True


def _has_no_storage(tensor: Any, address: int) -> bool:
    """A view of such a tensor has its offset for an address."""
    return bool(tensor.numel() != 0 and address == tensor.storage_offset() * tensor.element_size())


def _torch_reader(torch: Any) -> Reader:
    dtypes = {
        dtype: str(dtype).removeprefix("torch.")
        for dtype in vars(torch).values()
        if type(dtype) is torch.dtype
    }
    # Triton uses the private function too. The public one takes microseconds.
    current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
        lambda device: torch.cuda.current_stream(device).cuda_stream
    )

    def read(tensor: Any) -> Description:
        if not tensor.is_cuda:
            raise Unsuitable(f"is on device `{tensor.device}`\n  help: copy it to the GPU")
        try:
            address = tensor.data_ptr()
            is_absent = address < _LARGEST_OFFSET and _has_no_storage(tensor, address)
        except RuntimeError:
            is_absent = True
        if is_absent or tensor.is_conj() or tensor.is_neg():
            raise Unsuitable(
                "does not have its values in memory\n"
                "  help: give a plain, dense tensor, and not a sparse, fake, wrapped or conjugated one"
            )
        device = tensor.get_device()
        dtype = dtypes[tensor.dtype]
        return device, current_stream(device), address, dtype, tensor.is_contiguous(), False

    return read
