"""Launches the kernels of a bundle, and audits CUDA binaries. docs/python.md is the manual.

scale = cubinet.Bundle("ops.cubinet")["scale"]
scale.launch(tensor, 2.0, len(tensor), grid=4, block=256)
"""

from ._abi import VERSION as __version__
from ._audit import check
from ._bundle import Bundle, Kernel, Prediction, predict
from ._errors import ArgumentError, Error, NotFound
from ._parameters import Parameter
from ._tensor_maps import TensorMap

__all__ = [
    "ArgumentError",
    "Bundle",
    "Error",
    "Kernel",
    "NotFound",
    "Parameter",
    "Prediction",
    "TensorMap",
    "__version__",
    "check",
    "predict",
]

# Tracebacks and pickles should have the names that users write.
for _public in (ArgumentError, Bundle, Error, Kernel, NotFound, Parameter, Prediction, TensorMap):
    _public.__module__ = __name__
