#include "run.cuh"
#include "sum.h"

__global__ void sum(unsigned* total, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(total, i + 1);
}

unsigned sum_anywhere(unsigned count) {
  return with_total([&](unsigned* total) { sum<<<count / 256 + 1, 256>>>(total, count); });
}
