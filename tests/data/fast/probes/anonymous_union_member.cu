// A member of an anonymous union hides a constant of its namespace.
#include <anonymous_union_member.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = reinterpret_cast<lib::Word*>(out)[1].get();
#else
  *out = 0;
#endif
}
