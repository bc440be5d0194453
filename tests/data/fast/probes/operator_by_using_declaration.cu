// A using-declaration brings in an operator that hides a conversion.
#include <operator_by_using_declaration.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  using ops::operator+;
  *out = lib::Id{out[1]} + lib::Id{out[2]};
#else
  *out = 0;
#endif
}
