#pragma once

#include <stdexcept>

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// Gives `launch` a total of zero on the GPU, and returns what it made of it.
template <typename Launch>
unsigned with_total(Launch launch) {
  unsigned* total = nullptr;
  check(cudaMalloc(&total, sizeof *total));
  check(cudaMemset(total, 0, sizeof *total));
  launch(total);
  check(cudaGetLastError());
  unsigned result = 0;
  check(cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost));
  check(cudaFree(total));
  return result;
}
