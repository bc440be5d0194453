// Only an unroll pragma names a constant.
#include <unroll_count_by_name.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
#pragma unroll(lib::Tuning::depth())
  for (int i = 0; i < out[0]; ++i) out[i + 1] += i;
#else
  *out = 0;
#endif
}
