// cap * tanh(x / cap), which keeps logits within a bound. It includes nothing of PyTorch or Python.

#include <cstdint>

template <typename T>
__global__ void softcap(const T* in, T* out, int64_t count, T cap) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) out[i] = cap * tanh(in[i] / cap);
}

template __global__ void softcap<float>(const float*, float*, int64_t, float);
template __global__ void softcap<double>(const double*, double*, int64_t, double);
