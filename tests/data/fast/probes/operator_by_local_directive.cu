// A using-directive in a body brings in an operator that hides a conversion.
#include <operator_by_local_directive.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  using namespace ops;
  *out = lib::Id{out[1]} - lib::Id{out[2]};
#else
  *out = 0;
#endif
}
