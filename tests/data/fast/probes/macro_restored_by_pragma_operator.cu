// One target restores a macro with `_Pragma`, and another header reads it.
#include <macro_restored_by_pragma_operator.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = width;
#else
  *out = 0;
#endif
}
