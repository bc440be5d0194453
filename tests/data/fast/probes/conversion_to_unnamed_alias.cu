// A conversion function is specialised outside its class.
#include <conversion_to_unnamed_alias.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::Any{};
#else
  *out = 0;
#endif
}
