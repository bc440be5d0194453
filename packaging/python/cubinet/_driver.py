"""The calls to the CUDA driver that tensors need. The runtime has started the driver by then."""

from __future__ import annotations

import ctypes
import functools
from ctypes import byref, c_char_p, c_int, c_uint64, c_void_p

from ._errors import Error, Unsuitable

# Streams up to this one belong to whichever context is current.
_PER_THREAD_STREAM = 2

_EVENT_DISABLE_TIMING = 2
_CAPTURE_MODE_RELAXED = 2
_NOT_READY = 600
_PAGEABLE_MEMORY_ACCESS = 88
_MEMORY_TYPE_DEVICE = 2
# The memory's type, whether it is managed, and its device.
_POINTER_ATTRIBUTES = (c_int * 3)(2, 8, 9)


@functools.cache
def _cuda() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _failure(result: int, problem: str) -> Error:
    name = c_char_p(b"an unknown error")
    _cuda().cuGetErrorName(result, byref(name))
    return Error(f"{problem}: {(name.value or b'').decode()} ({result})", "DRIVER", result)


class PointerQuery:
    """Asks where memory is. One thread at a time may use it."""

    def __init__(self) -> None:
        self._answers = (c_int * 3)()
        start = ctypes.addressof(self._answers)
        self._outputs = (c_void_p * 3)(start, start + 4, start + 8)
        self._address = c_uint64()

    def owner(self, address: int, device: int) -> int:
        """The GPU that has this address, which is `device` for memory that all of them share."""
        self._address.value = address
        result = _cuda().cuPointerGetAttributes(
            3, _POINTER_ATTRIBUTES, self._outputs, self._address
        )
        if result != 0:
            raise _failure(result, "cannot tell which GPU an array is on")
        memory_type, is_managed, ordinal = self._answers[:]
        if memory_type == _MEMORY_TYPE_DEVICE and not is_managed:
            return int(ordinal)
        if memory_type == 0 and not _reads_host_memory(device):
            raise Unsuitable(f"is at {address:#x}, which is no GPU's memory", "copy it to the GPU")
        return device


def _reads_host_memory(device: int) -> bool:
    answer = c_int()
    _cuda().cuDeviceGetAttribute(byref(answer), _PAGEABLE_MEMORY_ACCESS, device)
    return answer.value != 0


def is_capturing(stream: int) -> bool:
    """If the driver cannot say, the launch will give the reason."""
    status = c_int()
    return stream != 0 and (
        _cuda().cuStreamIsCapturing(c_void_p(stream), byref(status)) != 0 or status.value != 0
    )


def record_event(stream: int, neighbour: int = 0) -> c_void_p:
    """A default stream is taken to be in the context of `neighbour`."""
    cuda = _cuda()
    event, context = c_void_p(), c_void_p()
    named = stream if stream > _PER_THREAD_STREAM else neighbour
    if named > _PER_THREAD_STREAM:
        result = cuda.cuStreamGetCtx(c_void_p(named), byref(context))
        if result := result or cuda.cuCtxPushCurrent_v2(context):
            raise _failure(result, f"cannot use stream {named:#x}")
    result = cuda.cuEventCreate(byref(event), _EVENT_DISABLE_TIMING)
    result = result or cuda.cuEventRecord(event, c_void_p(stream))
    if context:
        cuda.cuCtxPopCurrent_v2(byref(context))
    if result != 0:
        cuda.cuEventDestroy_v2(event)
        raise _failure(result, f"cannot record an event on stream {stream:#x}")
    return event


def wait_for(stream: int, producer: int) -> None:
    """Has `stream` wait for what is now queued on `producer`. The host does not wait."""
    event = record_event(producer, stream)
    result = _cuda().cuStreamWaitEvent(c_void_p(stream), event, 0)
    _cuda().cuEventDestroy_v2(event)
    if result != 0:
        raise _failure(result, f"cannot wait for stream {producer:#x}")


def destroy_if_done(event: c_void_p) -> bool:
    """An event in a context that has failed counts as done, since nothing more will run there."""
    if _cuda().cuEventQuery(event) == _NOT_READY:
        return False
    _cuda().cuEventDestroy_v2(event)
    return True


def relax_capture_mode() -> None:
    """Lets this thread query events and free memory without ending another thread's capture."""
    _cuda().cuThreadExchangeStreamCaptureMode(byref(c_int(_CAPTURE_MODE_RELAXED)))
