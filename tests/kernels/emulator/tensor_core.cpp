#include "tensor_core.h"

namespace cubinet::emulator {

void TensorCore::accumulate(std::span<float> sums, std::span<const float> a,
                            std::span<const float> b) const {
  for (std::size_t k = 0; k < a.size(); ++k)
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += a[k] * b[k * sums.size() + i];
}

}  // namespace cubinet::emulator
