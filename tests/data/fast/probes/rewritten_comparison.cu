// `!=` is rewritten to a reversed `==` that hides a conversion.
#include <rewritten_comparison.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = 3 != lib::Id{*out};
#else
  *out = 0;
#endif
}
