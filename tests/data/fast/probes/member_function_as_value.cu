// A static member that is named but not called hides a function of the namespace.
#include <member_function_as_value.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = lib::Walker::run(*out);
#else
  *out = 0;
#endif
}
