"""Which Python values suit a parameter of each C++ type."""

from __future__ import annotations

import ctypes
import enum
import math
import numbers
import re
import struct
from dataclasses import dataclass
from typing import Any

from ._errors import Unsuitable
from ._tensor_maps import TensorMap
from ._tensors import add_reader


@dataclass(frozen=True)
class Parameter:
    """`type` is C++ without typedefs, such as "const float*", or "" if the bundle does not say."""

    type: str
    size: int

    def __str__(self) -> str:
        return self.type or f"{self.size} bytes of unknown type"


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
    "__nv_bfloat16": ("bfloat16", "H"),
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
# A cubinet.toml may declare the type by its typedef.
_TENSOR_MAPS = ("CUtensorMap_st", "CUtensorMap", "")
# `float*`, `float (*) [4]`, or a type that is not known.
_POINTER = re.compile(r"\*$|\(\*\)[^>]*$|^$")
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


class _Kind(enum.IntEnum):
    """What the native launcher may store without calling `pack`."""

    OTHER = 0
    POINTER = 1
    SIGNED = 2
    UNSIGNED = 3
    FLOAT = 4


class _Converter:
    """Takes any object that has exactly the parameter's bytes."""

    kind = _Kind.OTHER
    # For a pointer.
    dtypes: tuple[str, ...] = ()
    alignment = 1
    is_written = False

    def __init__(self, parameter: Parameter) -> None:
        self.type, self.size = parameter.type, parameter.size

    def pack(self, value: Any) -> bytes | None:
        given = _bytes_of(value)
        if given is not None and len(given) == self.size:
            return given
        fix = f"give its {self.size} bytes, as a ctypes value, a NumPy scalar or `bytes`"
        if not self.type:
            fix += "; or rebuild the bundle, with `parameters` for a prebuilt image"
        if given is None:
            raise _wrong_value(value, fix)
        raise Unsuitable(f"has {len(given)} bytes\n  help: {fix}")


class _Pointer(_Converter):
    """Also for a parameter of unknown type that has a pointer's size."""

    kind = _Kind.POINTER

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self.dtypes, self.alignment = _elements_of(self.type[:-1].removeprefix("const "))
        self.is_written = self.type != "" and not re.search(r"^const |const\*$", self.type)

    def pack(self, value: Any) -> bytes | None:
        """Gives nothing for a tensor, which then has a reader."""
        if isinstance(value, ctypes.c_void_p):
            return bytes(value)
        if not self.type and not hasattr(value, "__dlpack__") and _is_on_host(value):
            return super().pack(value)
        add_reader(value)
        return None


class _TensorMap(_Converter):
    """Also for a parameter of unknown type that has a map's size."""

    def pack(self, value: Any) -> bytes | None:
        if isinstance(value, TensorMap):
            return bytes(value)
        if self.type and _bytes_of(value) is None:
            raise _wrong_value(value, "make a map of the tensor with `Bundle.tensor_map`")
        return super().pack(value)


class _Number(_Converter):
    def __init__(self, parameter: Parameter, dtype: str, code: str) -> None:
        super().__init__(parameter)
        self._dtype, self._code = dtype, "=" + code
        if "int" in dtype:
            self.kind = _Kind.UNSIGNED if dtype.startswith("u") else _Kind.SIGNED
        elif dtype in ("float32", "float64"):
            self.kind = _Kind.FLOAT

    def pack(self, value: Any) -> bytes:
        if isinstance(value, ctypes._SimpleCData):
            value = value.value
        self._check(value)
        try:
            if "float" in self._dtype and math.isinf(value) and abs(value) != math.inf:
                raise OverflowError  # it is finite only as a long double
            return struct.pack(self._code, _bfloat16(value) if self._dtype == "bfloat16" else value)
        except (struct.error, OverflowError):
            raise _wrong_value(value, f"give a number in the range of {self._dtype}") from None

    def _check(self, value: object) -> None:
        if self._dtype == "bool":
            if type(value).__name__ not in ("bool", "bool_"):  # Python's or NumPy's
                raise _wrong_value(value, "give True or False")
        elif "int" in self._dtype:
            if not isinstance(value, (int, numbers.Integral)):
                raise _wrong_value(value, "give an integer")
        elif not isinstance(value, numbers.Real) and type(value).__name__ != "bfloat16":
            raise _wrong_value(value, "give a number")


def converter_for(parameter: Parameter) -> _Converter:
    if parameter.size == 8 and _POINTER.search(parameter.type):
        return _Pointer(parameter)
    if parameter.size == 128 and parameter.type in _TENSOR_MAPS:
        return _TensorMap(parameter)
    # A pointer to `char` is one to any bytes, but a `char` is a number.
    number = (_SAME_AS | {"char": "signed char"}).get(parameter.type, parameter.type)
    if number in _NUMBERS and _size_of(number) == parameter.size:
        return _Number(parameter, *_NUMBERS[number])
    return _Converter(parameter)


def _bytes_of(value: Any) -> bytes | None:
    try:
        return memoryview(value).tobytes()
    except (TypeError, ValueError, BufferError):
        return None


def _is_on_host(value: object) -> bool:
    return isinstance(value, numbers.Number) or _bytes_of(value) is not None


def _bfloat16(value: float) -> int:
    """Rounded to the nearest, and to even."""
    bits: int = struct.unpack("=I", struct.pack("=f", value))[0]
    rounded = 0x7FC0 if math.isnan(value) else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    if rounded & 0x7FFF == 0x7F80 and math.isfinite(value):
        raise OverflowError
    return rounded


def _wrong_value(value: object, fix: str) -> Unsuitable:
    shown = value if isinstance(value, numbers.Real) else f"of type `{type(value).__name__}`"
    return Unsuitable(f"is {shown}\n  help: {fix}")
