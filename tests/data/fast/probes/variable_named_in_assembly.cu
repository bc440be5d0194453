// Only inline assembly names a device variable.
#include <variable_named_in_assembly.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  asm("ld.global.u32 %0, [lookup_table];" : "=r"(*out));
#else
  *out = 0;
#endif
}
