// The best overload takes a class that no kept code names.
#include <overload_by_conversion.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::pick(5, 0);
#else
  *out = 0;
#endif
}
