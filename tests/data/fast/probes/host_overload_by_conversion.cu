// The best constexpr overload takes a class that no kept code names.
#include <host_overload_by_conversion.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::pick(5, nullptr);
#else
  *out = 0;
#endif
}
