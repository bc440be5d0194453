// A literal suffix has a cooked and a raw operator.
#include <literal_operator_template.h>

using namespace lib::literals;

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = 12_n;
#else
  *out = 0;
#endif
}
