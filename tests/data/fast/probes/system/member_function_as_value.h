#pragma once

namespace lib {
inline __device__ int step(int x) { return x + 1; }
struct Walker {
  __device__ static int step(int x) { return x + 2; }
  __device__ static int run(int x) {
    int (*next)(int) = step;
    return next(x);
  }
};
}  // namespace lib
