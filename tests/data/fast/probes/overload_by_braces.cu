// A braced argument selects an overload without naming its class.
#include <overload_by_braces.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::area(1, {2, 3});
#else
  *out = 0;
#endif
}
