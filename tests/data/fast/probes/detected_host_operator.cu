// A trait detects an operator that only the host can call.
#include <detected_host_operator.h>

template <class T>
constexpr bool has_modulo = requires(T t) { t % t; };

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = has_modulo<lib::Item>;
#else
  *out = 0;
#endif
}
