"""Makes a kernel's native launcher, and gives it what it needs of Python."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from ctypes import c_void_p

from . import _abi
from ._errors import ArgumentError, Error, Unsuitable
from ._lifetimes import hold, prepare_to_hold
from ._parameters import Parameter, converter_for
from ._tensor_maps import TensorMap
from ._tensors import DLPACK_DTYPES, READERS, export_dlpack, stream_handle

# The launcher looks these up by name.
__all__ = [
    "DLPACK_DTYPES",
    "READERS",
    "TensorMap",
    "Unsuitable",
    "export_dlpack",
    "hold",
    "prepare_to_hold",
    "raise_driver_error",
    "stream_handle",
]

_THE_STREAM = -1
_THE_CALL = -2


def raise_driver_error(problem: str, name: str, result: int) -> None:
    raise Error(f"{problem}: {name} ({result})", "DRIVER", result)


def make_launcher(
    bundle: c_void_p, kernel: int, parameters: Sequence[Parameter]
) -> Callable[..., int]:
    converters = [converter_for(each) for each in parameters]
    launcher: Callable[..., int] = _abi.launcher(bundle, kernel, sys.modules[__name__], converters)
    return launcher


def refusal(kernel: str, parameters: Sequence[Parameter], problem: Unsuitable) -> ArgumentError:
    """For what this thread's last launch raised."""
    culprit = _abi.culprit()
    if culprit == _THE_CALL:
        return _error(kernel, str(problem), "BAD_LAUNCH")
    if culprit == _THE_STREAM:
        return _error(kernel, f"`stream` {problem}", "INVALID_ARGUMENT")
    return _error(kernel, f"argument {culprit + 1} ({parameters[culprit]}) {problem}")


def wrong_count(kernel: str, parameters: Sequence[Parameter], count: int) -> ArgumentError:
    return _error(
        kernel,
        f"it takes ({', '.join(map(str, parameters))}), "
        f"and was given {count} argument{'' if count == 1 else 's'}\n"
        "  help: give one value for each parameter, and the grid and block by keyword",
    )


def _error(kernel: str, problem: str, status: str = "BAD_PARAMETERS") -> ArgumentError:
    return ArgumentError(f"cannot launch kernel `{kernel}`: {problem}", status)
