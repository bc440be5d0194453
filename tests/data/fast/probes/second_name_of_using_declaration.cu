// A using-declaration lists two names, and the second adds an overload.
#include <second_name_of_using_declaration.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::g(0);
#else
  *out = 0;
#endif
}
