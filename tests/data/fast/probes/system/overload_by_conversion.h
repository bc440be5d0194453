#pragma once

namespace lib {
struct Wrapper {
  int v;
  __device__ Wrapper(int x) : v(x) {}
};
inline __device__ int pick(Wrapper, int) { return 1; }
constexpr int pick(...) { return 2; }
}  // namespace lib
