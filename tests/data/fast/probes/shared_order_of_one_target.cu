// Host code decides the order of shared variables that one target uses.
#include <shared_order_of_one_target.h>

int start() { return host_user(); }

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  slot<4>()[*out] = 1;
  slot<8>()[*out] = 2;
  __syncthreads();
  *out = slot<4>()[1] + slot<8>()[2];
#else
  *out = 0;
#endif
}
