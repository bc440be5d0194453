// `__COUNTER__` and source positions differ after the text of one target.
#include <line_and_counter.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = __COUNTER__ * 1000 + here();
#else
  *out = 0;
#endif
}
