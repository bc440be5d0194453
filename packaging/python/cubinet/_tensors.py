"""Reads a tensor of any framework into one description, importing none of them.

The way is chosen by what it can tell of streams. The CUDA array interface names the producer's
stream, and so comes first. DLPack names none, and has the producer wait for ours. PyTorch's
own exports name none either, refuse tensors that need gradients, and take longer than a launch, so
its tensors are read through their methods.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, Optional

from ._errors import Unsuitable

# The address, the dtype as NumPy names it, whether it is contiguous, whether it is read-only, the
# GPU or None to ask the driver, and the producer's stream if it names one. A class would cost more
# than all of a launch's checks.
Tensor = tuple[int, str, bool, bool, Optional[int], Optional[int]]

# Returns None for a tensor that must go through DLPack, once the launch's stream is known.
Reader = Callable[[Any], Optional[Tensor]]

readers: dict[type, Reader] = {}

_KINDS = {"i": "int", "u": "uint", "f": "float", "c": "complex"}
_DTYPES = {"|b1": "bool"} | {
    f"{order}{kind}{size}": f"{name}{8 * size}"
    for kind, name in _KINDS.items()
    for size in (1, 2, 4, 8, 16)
    for order in "<|="
}


def reader_for(value: object) -> Reader:
    """For a type that `readers` does not have yet."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        reader = _torch_reader(torch)
    elif hasattr(value, "__dlpack__") and not _names_its_stream(value):
        reader = _leave_to_dlpack
    elif hasattr(value, "__cuda_array_interface__"):
        reader = _read_array_interface
    else:
        raise _no_tensor(value)
    readers[type(value)] = reader
    return reader


def stream_handle(stream: Any) -> int:
    """Of a number, or of a stream of PyTorch, CuPy, Numba or cuda.core. Legacy is always zero."""
    if type(stream) is not int:
        if hasattr(stream, "cuda_stream"):
            stream = stream.cuda_stream
        elif hasattr(stream, "__cuda_stream__"):
            stream = stream.__cuda_stream__()[1]
        elif hasattr(stream, "ptr"):
            stream = stream.ptr
    if type(stream) is not int or not 0 <= stream < 1 << 64:
        raise Unsuitable(f"is {stream!r}", "give a framework's stream, or its handle as an `int`")
    return 0 if stream == 1 else stream


def is_contiguous(shape: Sequence[int], strides: Sequence[int], element: int) -> bool:
    for axis in range(len(shape) - 1, -1, -1):
        if strides[axis] != element and shape[axis] != 1:
            return 0 in shape
        element *= shape[axis]
    return True


def _names_its_stream(value: Any) -> bool:
    try:
        return "stream" in value.__cuda_array_interface__
    except Exception:  # each framework has its own way to refuse a device or a dtype
        return False


def _no_tensor(value: object) -> Unsuitable:
    return Unsuitable(
        f"is of type `{type(value).__name__}`",
        "give a tensor on the GPU, None, or an address as `ctypes.c_void_p`",
    )


# Objects of one type may offer different things, so each of these two can pass to the other.
def _leave_to_dlpack(value: Any) -> Tensor | None:
    return None if hasattr(value, "__dlpack__") else _read_array_interface(value)


def _read_array_interface(value: Any) -> Tensor | None:
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None:
        if hasattr(value, "__dlpack__"):
            return None
        raise _no_tensor(value)
    if interface.get("mask") is not None:
        raise Unsuitable("has a mask", "give its data and its mask as two arrays")
    address, read_only = interface["data"]
    typestr, strides, stream = interface["typestr"], interface.get("strides"), interface.get("stream")
    return (
        address,
        # NumPy's codes have none for bfloat16 or the 8-bit floats.
        _DTYPES.get(typestr) or str(getattr(value, "dtype", typestr)),
        strides is None or is_contiguous(interface["shape"], strides, int(typestr[2:])),
        read_only,
        None,
        0 if stream == 1 else stream,
    )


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

    def read(tensor: Any) -> Tensor:
        if not tensor.is_cuda:
            raise Unsuitable(f"is on device `{tensor.device}`", "copy it to the GPU")
        try:
            address = tensor.data_ptr()
        except RuntimeError:
            address = 0
        if (address == 0 and tensor.numel() != 0) or tensor.is_conj() or tensor.is_neg():
            raise Unsuitable(
                "does not have its values in memory",
                "give a plain, dense tensor, and not a sparse, fake, wrapped or conjugated one",
            )
        device = tensor.get_device()
        dtype = dtypes[tensor.dtype]
        return address, dtype, tensor.is_contiguous(), False, device, current_stream(device)

    return read
