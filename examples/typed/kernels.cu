#include "epilogue.h"

// Room for three 64 x 64 matrices, so that the example needs no allocator.
__device__ float matrices[3 * 64 * 64];

template <typename T>
__global__ void fill(T* values, T value, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = value;
}
template __global__ void fill<float>(float*, float, int);
template __global__ void fill<int>(int*, int, int);

__global__ void gemm(const float* a, const float* b, float* c, int n) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

namespace post {

__global__ void finish(float* values, Epilogue epilogue, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float scaled = epilogue.alpha * values[i];
  values[i] = epilogue.clamp_at_zero ? fmaxf(scaled, 0) : scaled;
}

}  // namespace post
