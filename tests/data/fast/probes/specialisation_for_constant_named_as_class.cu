// A specialisation is for a constant that shares its name with an unused class.
#include <specialisation_for_constant_named_as_class.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::Tile<4>::rows;
#else
  *out = 0;
#endif
}
