// A function declared by a typedef is found only by argument-dependent lookup.
#include <adl_of_function_declared_by_alias.h>

template <class T>
__device__ char weight(T);

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = sizeof(weight(lib::Item{}));
#else
  *out = 0;
#endif
}
