"""Bundles and their kernels."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p, sizeof
from dataclasses import dataclass
from typing import Any, Optional, SupportsIndex, Union

from . import _abi
from ._audit import Path, pool_named
from ._errors import ArgumentError, Unsuitable
from ._launch import make_launcher, refusal, wrong_count
from ._parameters import Parameter
from ._tensor_maps import TensorMap, make_tensor_map

Extent = Optional[Union[SupportsIndex, Sequence[SupportsIndex]]]


@dataclass(frozen=True)
class Prediction:
    """What the loader would try first. If nothing would run, the last six members are empty."""

    kernel: str
    verdict: str  # as `cubinet check` has it: "native", "jit", "unknown" or "fails"
    why: str  # each image with its reason
    target: str | None = None  # "sm_90a"
    source: str | None = None  # of the variant
    block: tuple[int, ...] | None = None
    cluster: tuple[int, ...] | None = None
    tile: tuple[int, ...] | None = None
    shared_memory: int = 0


class _OpenFile:
    def __init__(self, path: str) -> None:
        self.handle = c_void_p()
        self._close = _abi.bundle_close  # the module may be gone first, at exit
        _abi.check_status(_abi.bundle_open_file(_c_string(path), byref(self.handle)))

    def __del__(self) -> None:
        self._close(self.handle)


# Nothing tells when the last launch or graph is done with a bundle's code, so a bundle that has
# launched stays open, as an imported module does. Opening the same file again gives the same one.
_launched: dict[object, _OpenFile] = {}


def _identity_of(path: str) -> object:
    try:
        file = os.stat(path)
    except (OSError, ValueError):
        return object()  # the runtime will say why
    return file.st_dev, file.st_ino, file.st_size, file.st_ctime_ns


def _c_string(text: str) -> bytes:
    if "\0" in text:
        raise ArgumentError(f"{text!r} has a null character", "INVALID_ARGUMENT")
    return os.fsencode(text)


class Bundle:
    """A `.cubinet` file. Opening it needs no GPU or driver."""

    def __init__(self, path: Path) -> None:
        self.path = os.path.abspath(os.fsdecode(path))
        self._identity = _identity_of(self.path)
        self._file = _launched.get(self._identity) or _OpenFile(self.path)
        self._kernels: dict[object, Kernel] = {}  # by handle, and by each name that was asked for
        self.name = _abi.text(_abi.bundle_name(self._file.handle))

    def __getitem__(self, name: str | tuple[str, str]) -> Kernel:
        """By a symbol, a C++ name such as "ops::fill<float>", or a module and one of those."""
        if (kernel := self._kernels.get(name)) is None:
            module, plain = name if isinstance(name, tuple) else (None, name)
            found = c_void_p()
            in_module = None if module is None else _c_string(module)
            _abi.check_status(
                _abi.bundle_find_kernel(
                    self._file.handle, in_module, _c_string(plain), byref(found)
                )
            )
            kernel = self._kernels[name] = self._kernel(found.value or 0)
        return kernel

    def __contains__(self, name: str | tuple[str, str]) -> bool:
        module, plain = name if isinstance(name, tuple) else (None, name)
        return any(plain in (k.name, k.symbol) and module in (None, k.module) for k in self)

    def __iter__(self) -> Iterator[Kernel]:
        return iter(self.kernels)

    @functools.cached_property
    def kernels(self) -> tuple[Kernel, ...]:
        handles = (_abi.bundle_kernel(self._file.handle, i) for i in itertools.count())
        return tuple(map(self._kernel, itertools.takewhile(bool, handles)))

    def tensor_map(
        self,
        tensor: object,
        *,
        box: Sequence[SupportsIndex],
        swizzle: int = 0,
        l2_promotion: int = 0,
        stream: object = None,
    ) -> TensorMap:
        """Describes a tensor to a kernel that takes a CUtensorMap, on sm_90 or later.

        `box` is the shape that one copy moves, in the order of the tensor's own. `swizzle` and
        `l2_promotion` are in bytes. `stream` only decides the GPU, as it does for a launch.
        """
        return make_tensor_map(self._file.handle, tensor, box, swizzle, l2_promotion, stream)

    def _kernel(self, handle: int) -> Kernel:
        if handle not in self._kernels:
            self._kernels[handle] = Kernel(self.path, self._identity, self._file, handle)
        return self._kernels[handle]

    def __reduce__(self) -> tuple[Any, ...]:
        return Bundle, (self.path,)

    def __repr__(self) -> str:
        return f"cubinet.Bundle({self.path!r})"


class Kernel:
    """One kernel, on whichever GPU it is launched. It keeps its bundle open."""

    def __init__(self, path: str, identity: object, file: _OpenFile, handle: int) -> None:
        self._path, self._identity, self._file, self._handle = path, identity, file, handle
        self.name = _abi.text(_abi.kernel_name(handle))
        self.symbol = _abi.text(_abi.kernel_symbol(handle))
        self.module = _abi.text(_abi.kernel_module(handle))
        parameters: list[Parameter] = []
        size = c_size_t()
        while (kind := _abi.kernel_parameter(handle, len(parameters), byref(size))) is not None:
            parameters.append(Parameter(_abi.text(kind), size.value))
        self.parameters = tuple(parameters)

    def launch(
        self,
        *arguments: object,
        grid: Extent = None,
        work: Extent = None,
        block: Extent = None,
        cluster: Extent = None,
        shared_memory: SupportsIndex = 0,
        stream: object = None,
        strided: bool = False,
    ) -> None:
        """Queues the kernel, and does not wait for it.

        Give `grid`, or `work` to cover with the variant's tiles. The other dimensions come from the
        variant that the GPU gets, unless you give them. The stream is by default the current one of
        the tensors' framework. `strided` allows tensors that are not contiguous.
        """
        if len(arguments) != len(self.parameters):
            raise wrong_count(self.name, self.parameters, len(arguments))
        try:
            status = self._launcher(
                arguments, grid, work, block, cluster, shared_memory, stream, strided
            )
        except Unsuitable as problem:
            raise refusal(self.name, self.parameters, problem) from None
        if status != 0:
            raise _abi.last_error(status)

    @functools.cached_property
    def _launcher(self) -> Callable[..., int]:
        if _launched.setdefault(self._identity, self._file) is not self._file:
            _launched[self._file] = self._file  # it was opened before the other one had launched
        return make_launcher(self._file.handle, self._handle, self.parameters)

    def predict(self, gpu: int | tuple[int, int] | str, driver: int | str = "") -> Prediction:
        """What a GPU would get, without one: 90, (9, 0), "sm_90" or "H100@580".

        With no driver, any that is new enough is assumed.
        """
        return self._predict(_describe(gpu, driver, self._path))

    def _predict(self, gpu: _abi.Gpu) -> Prediction:
        choice, verdict, why = POINTER(_abi.Choice)(), c_int(), c_char_p()
        status = _abi.kernel_predict(self._handle, gpu, byref(choice), byref(verdict), byref(why))
        if not why.value:  # the question was bad, as "no image" is an answer
            raise _abi.last_error(status)
        answer = self.name, _abi.VERDICTS[verdict.value], _abi.text(why.value)
        if not choice:
            return Prediction(*answer)
        chosen = choice.contents
        block, cluster, tile = (
            tuple(need) if any(need) else None
            for need in (chosen.block, chosen.cluster, chosen.tile)
        )
        target, source = _abi.text(chosen.target), _abi.text(chosen.source)
        return Prediction(
            *answer, target, source, block, cluster, tile, chosen.dynamic_shared_memory
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Bundle.__getitem__, (Bundle(self._path), (self.module, self.symbol))

    def __repr__(self) -> str:
        return f"<kernel {self.name}({', '.join(map(str, self.parameters))})>"


def predict(
    bundle: Bundle | Path, gpu: int | tuple[int, int] | str, driver: int | str = ""
) -> list[Prediction]:
    """Kernel.predict for each of a bundle's kernels."""
    if not isinstance(bundle, Bundle):
        bundle = Bundle(bundle)
    described = _describe(gpu, driver, bundle.path)
    return [kernel._predict(described) for kernel in bundle]


def _describe(gpu: int | tuple[int, int] | str, driver: int | str, bundle: str) -> _abi.Gpu:
    name = None
    if isinstance(gpu, str):
        name = _c_string(gpu)
        gpu, its_driver = pool_named(gpu, bundle)
        driver = driver or its_driver or ""
    elif isinstance(gpu, tuple) and len(gpu) == 2 and gpu[1] in range(10):
        gpu = 10 * gpu[0] + gpu[1]
    if not isinstance(gpu, int) or not 0 <= gpu < 1 << 31:
        raise ArgumentError(
            f'{gpu!r} is not a GPU\n  help: write it like 86, (8, 6) or "A10"', "INVALID_ARGUMENT"
        )
    return _abi.Gpu(sizeof(_abi.Gpu), name, gpu, _c_string(str(driver or "")))
