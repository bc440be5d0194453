// Without the allocation functions of a class, the global ones apply.
#include <class_operator_new.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *reinterpret_cast<lib::Node**>(out) = new lib::Node{3};
#else
  *out = 0;
#endif
}
