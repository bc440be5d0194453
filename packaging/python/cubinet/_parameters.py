"""Which Python values suit a parameter of each C++ type."""

from __future__ import annotations

import ctypes
import numbers
import re
import struct
from dataclasses import dataclass
from typing import Any

from ._errors import Unsuitable
from ._tensors import Tensor


@dataclass(frozen=True)
class Parameter:
    """`type` is C++ without typedefs, such as "const float*", or "" if the bundle does not say."""

    type: str
    size: int


# The dtype of each number, and its code in the `struct` module.
_NUMBERS = {
    "bool": ("bool", "?"),
    "signed char": ("int8", "b"),
    "unsigned char": ("uint8", "B"),
    "short": ("int16", "h"),
    "unsigned short": ("uint16", "H"),
    "int": ("int32", "i"),
    "unsigned int": ("uint32", "I"),
    "long": ("int64", "q"),
    "unsigned long": ("uint64", "Q"),
    "long long": ("int64", "q"),
    "unsigned long long": ("uint64", "Q"),
    "__half": ("float16", "e"),
    "__nv_bfloat16": ("bfloat16", "2s"),
    "float": ("float32", "f"),
    "double": ("float64", "d"),
}
_SAME_AS = {
    "c10::Half": "__half",
    "cutlass::half_t": "__half",
    "c10::BFloat16": "__nv_bfloat16",
    "cutlass::bfloat16_t": "__nv_bfloat16",
}
_SMALL_FLOATS = {"__nv_fp8_e4m3": "float8_e4m3fn", "__nv_fp8_e5m2": "float8_e5m2"}
_COMPLEX = {"float2": "complex64", "double2": "complex128"}
_VECTOR = re.compile(r"(u?)(char|short|int|long|longlong|float|double|__half|__nv_bfloat16)([1-4])")


def _size_of(number: str) -> int:
    return struct.calcsize("=" + _NUMBERS[number][1])


def _elements_of(pointee: str) -> tuple[tuple[str, ...], int]:
    """The dtypes of a tensor that may stand behind such a pointer, and its alignment.

    There are no dtypes for a type that says nothing of them, such as `void`, `char` or a struct.
    """
    pointee = _SAME_AS.get(pointee, pointee)
    if pointee in _NUMBERS:
        return (_NUMBERS[pointee][0],), _size_of(pointee)
    if pointee in _SMALL_FLOATS:
        return (_SMALL_FLOATS[pointee],), 1
    if not (vector := _VECTOR.fullmatch(pointee)):
        return (), 1
    is_unsigned, number, lanes = vector[1], vector[2].replace("longlong", "long"), int(vector[3])
    if is_unsigned or number == "char":
        number = ("unsigned " if is_unsigned else "signed ") + number
    if number not in _NUMBERS:
        return (), 1
    dtypes = (_NUMBERS[number][0], *([_COMPLEX[pointee]] if pointee in _COMPLEX else []))
    return dtypes, min(16, _size_of(number) * (1 if lanes == 3 else lanes))


def _bytes_of(value: Any) -> bytes | None:
    try:
        return memoryview(value).tobytes()
    except (TypeError, ValueError, BufferError):
        return None


def _described(value: object) -> str:
    return repr(value) if type(value) in (int, float, bool) else f"of type `{type(value).__name__}`"


def _bfloat16(value: float) -> bytes:
    """Rounded to the nearest, and to even."""
    (bits,) = struct.unpack("=I", struct.pack("=f", value))
    return struct.pack("=H", 0x7FC0 if value != value else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)


class Pointer:
    """A parameter that takes a tensor. One of unknown type does, if it has a pointer's size."""

    code = "Q"

    def __init__(self, parameter: Parameter) -> None:
        self._is_known = parameter.type != ""
        self._is_written = self._is_known and not re.search(r"^const |const\*$", parameter.type)
        self._dtypes, self._alignment = _elements_of(parameter.type[:-1].removeprefix("const "))

    def address_of(self, value: object) -> int | None:
        """For a value that is no tensor."""
        if value is None:
            return 0
        if isinstance(value, ctypes.c_void_p):
            return value.value or 0
        if self._is_known or hasattr(type(value), "__dlpack__") or not _is_on_host(value):
            return None
        return int.from_bytes(_exact_bytes(value, Parameter("", 8)), "little")

    def check(self, tensor: Tensor, strided: bool) -> int:
        """Returns its address."""
        address, dtype, contiguous, read_only, _, _ = tensor
        if dtype not in self._dtypes and self._dtypes:
            raise Unsuitable(f"has elements of {dtype}", f"give a tensor of {self._dtypes[0]}")
        if not contiguous and not strided:
            raise Unsuitable(
                "is not contiguous",
                "give a contiguous copy, or `strided=True` if the kernel is told the strides",
            )
        if read_only and self._is_written:
            raise Unsuitable("is read-only", "give a writable tensor, or make the parameter const")
        if address % self._alignment != 0:
            raise Unsuitable(f"is not aligned to {self._alignment} bytes", "give a copy of it")
        return address


class Value:
    """A parameter that is passed by value.

    An object of exactly the type `usual` goes to `struct` as it is, and any other to `convert`.
    """

    def __init__(self, parameter: Parameter) -> None:
        self._parameter = parameter
        number = _SAME_AS.get(parameter.type, parameter.type)
        self._dtype, self.code = _NUMBERS.get(number, ("", f"{parameter.size}s"))
        self.usual: type | None = None
        if self.code == "?":
            self.usual = bool
        elif len(self.code) == 1:
            self.usual = float if "float" in self._dtype else int

    def convert(self, value: Any) -> object:
        if not self._dtype:
            return _exact_bytes(value, self._parameter)
        if isinstance(value, ctypes._SimpleCData):
            value = value.value
        if self._dtype == "bool":
            if isinstance(value, bool) or type(value).__name__ in ("bool", "bool_"):  # NumPy's
                return bool(value)
            raise Unsuitable(f"is {_described(value)}", "give True or False")
        if self.usual is int:
            if isinstance(value, numbers.Integral):
                return int(value)
            raise Unsuitable(f"is {_described(value)}", "give an integer")
        if not isinstance(value, numbers.Real):
            raise Unsuitable(f"is {_described(value)}", "give a number")
        try:
            return _bfloat16(float(value)) if self._dtype == "bfloat16" else float(value)
        except OverflowError:
            raise self.out_of_range(value) from None

    def out_of_range(self, value: object) -> Unsuitable:
        return Unsuitable(f"is {value}", f"give a number in the range of {self._dtype}")


def _is_on_host(value: object) -> bool:
    return isinstance(value, numbers.Number) or _bytes_of(value) is not None


def _exact_bytes(value: object, parameter: Parameter) -> bytes:
    given = _bytes_of(value)
    if given is not None and len(given) == parameter.size:
        return given
    fix = f"give its {parameter.size} bytes, as a ctypes value, a NumPy scalar or `bytes`"
    if not parameter.type:
        fix += "; or rebuild the bundle, with `parameters` for a prebuilt image"
    raise Unsuitable(f"is {_described(value)}" if given is None else f"has {len(given)} bytes", fix)


def converter_for(parameter: Parameter) -> Pointer | Value:
    if parameter.type.endswith("*") or parameter == Parameter("", 8):
        return Pointer(parameter)
    return Value(parameter)
