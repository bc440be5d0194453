#pragma once

template <int N>
__device__ int* slot() {
  __shared__ int cells[N];
  return cells;
}
inline __host__ __device__ int early() {
#ifdef __CUDA_ARCH__
  return *slot<8>();
#else
  return 0;
#endif
}
inline int host_user() { return early(); }
