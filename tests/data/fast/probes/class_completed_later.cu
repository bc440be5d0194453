// A trait asks whether a class is complete, which a nested definition decides.
#include <class_completed_later.h>

template <class T>
constexpr bool is_complete = requires { sizeof(T); };

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = is_complete<lib::Outer::Inner>;
#else
  *out = 0;
#endif
}
