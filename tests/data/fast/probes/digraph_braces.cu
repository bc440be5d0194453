// Digraphs hide the braces of a specialisation.
#include <digraph_braces.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = Size<int>::bytes;
#else
  *out = 0;
#endif
}
