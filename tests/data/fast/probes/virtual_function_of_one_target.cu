// Only a vtable reaches a function that is defined outside its class.
#include <virtual_function_of_one_target.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *reinterpret_cast<lib::Base**>(out) = new lib::Leaf<int>;
#else
  *out = 0;
#endif
}
