// A deduction guide takes a class that no kept code names.
#include <guide_by_conversion.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  lib::Box box(nullptr);
  *out = sizeof(box);
#else
  *out = 0;
#endif
}
