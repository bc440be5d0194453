#pragma once

namespace lib {
struct Extent {
  int x, y;
};
inline __device__ int area(int, Extent) { return 1; }
inline __device__ int area(long, dim3) { return 2; }
}  // namespace lib
