#include "run.cuh"
#include "sum.h"

__global__ void sum_hopper(unsigned* total, unsigned count) {
  // Stands for real Hopper code: ptxas takes this for sm_90a alone.
  asm volatile("wgmma.fence.sync.aligned;");
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned of_warp = __reduce_add_sync(~0U, i < count ? i + 1 : 0);
  if (threadIdx.x % 32 == 0) atomicAdd(total, of_warp);
}

unsigned sum_on_hopper(unsigned count) {
  return with_total([&](unsigned* total) { sum_hopper<<<count / 256 + 1, 256>>>(total, count); });
}
