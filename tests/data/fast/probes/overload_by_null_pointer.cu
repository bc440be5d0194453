// The best overload takes a pointer to a class that no kept code names.
#include <overload_by_null_pointer.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::pick(5, nullptr);
#else
  *out = 0;
#endif
}
