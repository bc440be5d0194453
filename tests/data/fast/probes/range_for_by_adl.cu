// A range-for finds `begin` and `end` beside its class.
#include <range_for_by_adl.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  for (int& x : lib::Row{out}) ++x;
#else
  *out = 0;
#endif
}
