// Host code instantiates a device variable whose value depends on the target.
#include <device_variable_template_of_host.h>

void* address() {
  void* p;
  cudaGetSymbolAddress(&p, limit<long>);
  return p;
}

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = limit<int>;
#else
  *out = 0;
#endif
}
