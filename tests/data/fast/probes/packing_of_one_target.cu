// A packing pragma around pruned declarations applies to one target.
#include <packing_of_one_target.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = sizeof(Packet);
#else
  *out = 0;
#endif
}
