#pragma once

namespace lib {
struct Id {
  int v;
  __device__ operator int() const { return v; }
};
inline __device__ bool operator==(Id a, int b) { return a.v == b + 1; }
}  // namespace lib
