// An assignment that nothing calls keeps its class from being trivially copyable.
#include <unused_assignment_ends_triviality.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = __is_trivially_copyable(lib::Handle);
#else
  *out = 0;
#endif
}
