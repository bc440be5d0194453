#pragma once

namespace lib {
constexpr auto tag = [] {};
template <class T>
__device__ int weight(T, int) {
  return 1;
}
}  // namespace lib
