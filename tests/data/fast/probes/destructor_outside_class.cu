// A destructor is defined outside its class and never named.
#include <destructor_outside_class.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  lib::Guard<int> guard{out};
#else
  *out = 0;
#endif
}
