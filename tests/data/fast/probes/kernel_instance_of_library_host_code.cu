// A library launches a kernel template whose body differs by target.
#include <kernel_instance_of_library_host_code.h>

void start(long* a, char* b) {
  launch(b);
  launch(a);
}

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = 1;
#else
  *out = 0;
#endif
}
