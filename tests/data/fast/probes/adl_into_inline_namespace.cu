// A class finds functions of an inline namespace within its own.
#include <adl_into_inline_namespace.h>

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
