"""Checks a launch's arguments, lays them out, and orders the launch among their streams.

The whole request is written with one `pack_into`, to memory that ctypes already has pointers to:

    cubinet_launch | float* data | float factor | int count
                     ^ arguments[0] ^ [1]          ^ [2]
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Sequence
from ctypes import byref, c_int, c_size_t, c_void_p
from typing import Any, Optional, Union

from . import _abi, _dlpack, _driver, _lifetimes
from ._errors import ArgumentError, Unsuitable
from ._parameters import Parameter, Pointer, Value, converter_for
from ._tensors import Tensor, reader_for, readers, stream_handle

Extent = Optional[Union[int, Sequence[int]]]

_LAUNCH_SIZE = struct.calcsize(_abi.LAUNCH_FORMAT)
_NOT_GIVEN = (0, 0, 0)


def dim3(extent: Any) -> tuple[int, ...]:
    """`pack_into` refuses the result unless it is three integers of 32 bits."""
    if extent is None:
        return _NOT_GIVEN
    if type(extent) is int or not isinstance(extent, Sequence):
        return (extent, 1, 1)
    return (*extent, 1, 1)[:3] if 1 <= len(extent) <= 3 else (-1, -1, -1)


class _Frame:
    """The memory of one launch. Threads that launch the same kernel at once have one each."""

    def __init__(self, kernel: int, parameters: Sequence[Parameter]) -> None:
        sizes = [parameter.size for parameter in parameters]
        self.memory = (ctypes.c_uint64 * ((_LAUNCH_SIZE + sum(sizes) + 7) // 8))()
        start = ctypes.addressof(self.memory) + _LAUNCH_SIZE
        self.call = (
            c_void_p(kernel),
            self.memory,
            (c_void_p * len(sizes))(*(start + sum(sizes[:i]) for i in range(len(sizes)))),
            (c_size_t * len(sizes))(*sizes),
            c_size_t(len(sizes)),
        )
        self.stream = c_void_p()
        self.device = c_int()
        self.out_device = byref(self.device)
        self.pointers = _driver.PointerQuery()


class Launcher:
    def __init__(self, name: str, bundle: c_void_p, kernel: int, parameters: Sequence[Parameter]):
        self._name = name
        self._bundle = bundle
        self._kernel = kernel
        self._parameters = parameters
        converters = list(enumerate(map(converter_for, parameters)))
        self._pointers = [(i, each) for i, each in converters if isinstance(each, Pointer)]
        self._values = [(i, each) for i, each in converters if isinstance(each, Value)]
        codes = "".join(each.code for _, each in converters)
        self._pack_into = struct.Struct(_abi.LAUNCH_FORMAT + codes).pack_into
        self._frames: list[_Frame] = []

    def launch(
        self, arguments: Sequence[Any], shape: tuple[int, ...], stream: Any, strided: bool
    ) -> None:
        """`shape` is the grid, work, block, cluster and shared memory."""
        if len(arguments) != len(self._parameters):
            raise self._wrong_count(len(arguments))
        try:
            frame = self._frames.pop()
        except IndexError:
            frame = _Frame(self._kernel, self._parameters)

        values = list(arguments)
        stream, tensors = self._convert(values, stream, strided)
        owners = self._place(frame, tensors, values, stream, strided) if tensors else None
        try:
            self._pack_into(frame.memory, 0, _LAUNCH_SIZE, stream, *shape, *values)
        except (struct.error, OverflowError, TypeError):
            raise self._out_of_range(values) from None
        if status := _abi.kernel_launch(*frame.call):
            raise _abi.last_error(status)
        self._frames.append(frame)
        if owners is not None:
            _lifetimes.hold((arguments, owners), stream)

    def _convert(
        self, values: list[Any], stream: Any, strided: bool
    ) -> tuple[int, list[tuple[int, Pointer, Tensor | None]]]:
        """Does all that needs no driver. Returns the launch's stream, and the tensors."""
        tensors: list[tuple[int, Pointer, Tensor | None]] = []
        index = None
        try:
            if stream is not None:
                stream = stream_handle(stream)
            for index, scalar in self._values:
                if type(values[index]) is not scalar.usual:
                    values[index] = scalar.convert(values[index])
            for index, pointer in self._pointers:
                value = values[index]
                read = readers.get(type(value))
                if read is None:
                    if (address := pointer.address_of(value)) is not None:
                        values[index] = address
                        continue
                    read = reader_for(value)
                tensor = read(value)
                if tensor is None:
                    values[index] = value, _dlpack.device_of(value)
                else:
                    values[index] = pointer.check(tensor, strided)
                    if stream is None:
                        stream = tensor[5]
                tensors.append((index, pointer, tensor))
        except Unsuitable as problem:
            raise self._unsuitable(index, problem) from None
        return stream or 0, tensors

    def _place(
        self,
        frame: _Frame,
        tensors: list[tuple[int, Pointer, Tensor | None]],
        values: list[Any],
        stream: int,
        strided: bool,
    ) -> list[object] | None:
        """Checks the tensors' GPU, and has the stream wait for them.

        Returns None if they need not be held, and otherwise what must be held with them.
        """
        frame.stream.value = stream
        if status := _abi.bundle_stream_device(self._bundle, frame.stream, frame.out_device):
            raise _abi.last_error(status)
        here = frame.device.value
        strangers = []
        try:
            for entry in tensors:
                index, pointer, tensor = entry
                if tensor is None:
                    device = values[index][1]
                else:
                    device = tensor[4]
                    if device is None and tensor[0] != 0:
                        device = frame.pointers.owner(tensor[0], here)
                if device != here and device is not None:
                    raise Unsuitable(
                        f"is on GPU {device}, and the launch is on GPU {here}",
                        f"make GPU {device} the current one, give a stream of it, or copy the tensor",
                    )
                if tensor is None or tensor[5] != stream:
                    strangers.append(entry)
            if not strangers:
                return None

            # A graph cannot wait for other work, and its tensors are the caller's to keep.
            capturing = _driver.is_capturing(stream)
            capsules = []
            for index, pointer, tensor in strangers:
                if tensor is None:
                    consumer = _dlpack.NO_SYNCHRONISATION if capturing else stream
                    exported, capsule = _dlpack.export(values[index][0], consumer)
                    values[index] = pointer.check(exported, strided)
                    capsules.append(capsule)
                elif tensor[5] is not None and not capturing:
                    _driver.wait_for(stream, tensor[5])
            return None if capturing else capsules
        except Unsuitable as problem:
            raise self._unsuitable(index, problem) from None

    def _error(self, problem: str, status: str = "BAD_PARAMETERS") -> ArgumentError:
        return ArgumentError(f"cannot launch kernel `{self._name}`: {problem}", status)

    def _unsuitable(self, index: int | None, problem: Unsuitable) -> ArgumentError:
        if index is None:
            return self._error(f"`stream` {problem}", "INVALID_ARGUMENT")
        kind = _spelling(self._parameters[index])
        return self._error(f"argument {index + 1} ({kind}) {problem}")

    def _wrong_count(self, count: int) -> ArgumentError:
        return self._error(
            f"it takes ({', '.join(map(_spelling, self._parameters))}), "
            f"and was given {count} argument{'' if count == 1 else 's'}\n"
            "  help: give one value for each parameter, and the grid and block by keyword"
        )

    def _out_of_range(self, values: list[Any]) -> ArgumentError:
        for index, scalar in self._values:
            try:
                struct.pack("=" + scalar.code, values[index])
            except (struct.error, OverflowError):
                return self._unsuitable(index, scalar.out_of_range(values[index]))
        return self._error(
            "a dimension or `shared_memory` is negative, too large or not an integer\n"
            "  help: give `grid`, `work`, `block` and `cluster` as one to three integers of 32 bits",
            "BAD_LAUNCH",
        )


def _spelling(parameter: Parameter) -> str:
    return parameter.type or f"{parameter.size} bytes of unknown type"
