// Argument-dependent lookup finds a function through a using-declaration.

namespace detail {
template <class T>
__device__ int rank(T, int) {
  return 1;
}
}  // namespace detail
namespace shapes {
struct Square {};
using detail::rank;
}  // namespace shapes
template <class T>
__device__ int rank(T, long) {
  return 2;
}

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = rank(shapes::Square{}, 0);
#else
  *out = 0;
#endif
}
