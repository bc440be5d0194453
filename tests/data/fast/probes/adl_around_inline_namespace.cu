// A class of an inline namespace finds functions of the enclosing one.
#include <adl_around_inline_namespace.h>

template <class T>
__device__ int weight(T) {
  return 2;
}

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = weight(lib::Item{});
#else
  *out = 0;
#endif
}
