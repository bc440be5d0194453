// An unnamed enumeration is all that brings its namespace into a lookup.
#include <adl_through_unnamed_enum.h>

__device__ int code(int) { return 2; }

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = code(lib::zero);
#else
  *out = 0;
#endif
}
