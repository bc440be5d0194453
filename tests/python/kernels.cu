#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

struct Window {
  int first;
  float weight;
};

extern "C" __global__ void scale(float* values, float factor, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= factor;
}

extern "C" __global__ void add(const float* a, const float* b, float* sum, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) sum[i] = a[i] + b[i];
}

extern "C" __global__ void double_slowly(float* value) {
  for (const int64_t start = clock64(); clock64() - start < 100'000'000;) {
  }
  if (threadIdx.x == 0) *value *= 2;
}

// These are launched only to see what they are given.
extern "C" __global__ void numbers(bool, int8_t, uint16_t, size_t, __half, __nv_bfloat16, double) {}
extern "C" __global__ void pointers(void*, const __nv_bfloat16*, float4*, const Window*) {}
extern "C" __global__ void rows(float (*)[4], char) {}
extern "C" __global__ void windowed(Window) {}
extern "C" __global__ void mapped(const __grid_constant__ CUtensorMap) {}

namespace ops {
template <typename T>
__global__ void fill(T* values, T value) {
  values[threadIdx.x] = value;
}
template __global__ void fill<int>(int*, int);
}  // namespace ops
