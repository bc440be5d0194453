// A later declaration adds the default argument that makes an overload viable.
#include <default_argument_in_redeclaration.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::scale(*out);
#else
  *out = 0;
#endif
}
