// `using enum` hides a constant of an outer namespace.
#include <using_enum_hides_constant.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::inner::chosen();
#else
  *out = 0;
#endif
}
