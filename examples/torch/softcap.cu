// torch.ops.softcap.apply(x, cap) is cap * tanh(x / cap), which keeps logits within a bound.

#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <Python.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

namespace {

template <typename T>
__global__ void softcap(const T* in, T* out, int64_t count, T cap) {
  CUDA_KERNEL_ASSERT(cap > 0);
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) out[i] = cap * tanh(in[i] / cap);
}

at::Tensor apply(const at::Tensor& x, double cap) {
  const c10::cuda::CUDAGuard guard(x.device());
  const at::Tensor in = x.contiguous();
  at::Tensor out = at::empty_like(in);
  if (in.numel() == 0) return out;
  constexpr int threads = 256;
  const int64_t blocks = (in.numel() + threads - 1) / threads;
  AT_DISPATCH_FLOATING_TYPES(in.scalar_type(), "softcap", [&] {
    softcap<scalar_t><<<blocks, threads, 0, c10::cuda::getCurrentCUDAStream()>>>(
        in.const_data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), in.numel(), cap);
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}

}  // namespace

TORCH_LIBRARY(softcap, library) { library.def("apply(Tensor x, float cap) -> Tensor"); }
TORCH_LIBRARY_IMPL(softcap, CUDA, library) { library.impl("apply", apply); }

// Importing the module is what registers the operator.
PyMODINIT_FUNC PyInit_softcap() {
  static PyModuleDef module{PyModuleDef_HEAD_INIT, "softcap"};
  return PyModule_Create(&module);
}
