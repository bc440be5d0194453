// A comparison in an initialiser looks like template arguments.
#include <comparison_hides_declarator.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::get();
#else
  *out = 0;
#endif
}
