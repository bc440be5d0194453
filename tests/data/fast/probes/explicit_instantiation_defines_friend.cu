// An explicit instantiation defines a friend that a kernel detects.
#include <explicit_instantiation_defines_friend.h>

template <class T>
constexpr bool is_set = requires { unlock(T{}); };

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = is_set<lib::Key>;
#else
  *out = 0;
#endif
}
