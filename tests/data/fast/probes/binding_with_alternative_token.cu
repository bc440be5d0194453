// A structured binding is spelt with `bitand`, and needs the tuple protocol.
#include <binding_with_alternative_token.h>

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  lib::Pair pair{out[1], out[2]};
  auto bitand [x, y] = pair;
  *out = x - y;
#else
  *out = 0;
#endif
}
