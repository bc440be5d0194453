"""Memory and streams straight from the driver, real or simulated, for tests with no framework."""

import array
import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p

cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    if result := getattr(cuda, name)(*arguments):
        raise RuntimeError(f"{name} gave error {result}")


def count():
    call("cuInit", 0)
    call("cuDeviceGetCount", byref(found := ctypes.c_int()))
    return found.value


def use(device):
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context := c_void_p()), device)
    call("cuCtxSetCurrent", context)


def new_stream():
    """It does not wait for the legacy stream."""
    call("cuStreamCreate", byref(stream := c_void_p()), 1)
    return stream.value


class Array:
    """Floats on the current GPU, with the CUDA array interface. Keywords change that."""

    def __init__(self, values, managed=False, **changes):
        host = array.array("f", values)
        self._size = c_size_t(4 * len(host))
        self._memory = c_uint64()
        if managed:
            call("cuMemAllocManaged", byref(self._memory), self._size, 1)
        else:
            call("cuMemAlloc_v2", byref(self._memory), self._size)
        call("cuMemcpyHtoD_v2", self._memory, host.tobytes(), self._size)
        call("cuCtxSynchronize")
        self.address = self._memory.value
        self.__cuda_array_interface__ = {
            "shape": (len(host),),
            "typestr": "<f4",
            "data": (self.address, False),
            "version": 3,
            "stream": 1,
            **changes,
        }

    def tolist(self):
        host = ctypes.create_string_buffer(self._size.value)
        call("cuCtxSynchronize")
        call("cuMemcpyDtoH_v2", host, self._memory, self._size)
        return array.array("f", host.raw).tolist()
