// A function overrides without `virtual`, and nothing calls it.
#include <implicit_override.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = __is_abstract(lib::Leaf);
#else
  *out = 0;
#endif
}
