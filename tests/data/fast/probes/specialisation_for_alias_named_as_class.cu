// A specialisation is for an alias that shares its name with an unused class.
#include <specialisation_for_alias_named_as_class.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::Traits<unsigned>::lanes;
#else
  *out = 0;
#endif
}
