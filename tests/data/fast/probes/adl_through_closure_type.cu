// The type of a lambda is all that brings its namespace into a lookup.
#include <adl_through_closure_type.h>

template <class T>
__device__ int weight(T, long) {
  return 2;
}

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = weight(decltype(lib::tag){}, 0);
#else
  *out = 0;
#endif
}
