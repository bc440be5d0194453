// Without the operator of an unnamed enumeration, the built-in one applies.
#include <operator_of_unnamed_enum.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::low | lib::high;
#else
  *out = 0;
#endif
}
