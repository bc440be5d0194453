"""An ordinary PyTorch extension. Nothing here names cubinet or a GPU."""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    ext_modules=[CUDAExtension("softcap", ["softcap.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
