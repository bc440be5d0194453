// A constructor that nothing calls keeps its class from being an aggregate.
#include <unused_constructor_ends_aggregate.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = __is_aggregate(lib::Record);
#else
  *out = 0;
#endif
}
