// A pruned unnamed type changes the mangled name of a later one.
#include <unnamed_type_numbers.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::widen(lib::used_later, *out) + lib::widen(lib::Outer::second, *out);
#else
  *out = 0;
#endif
}
