#pragma once

namespace lib {
struct Id {
  int v;
  __device__ operator int() const { return v; }
};
}  // namespace lib
namespace ops {
inline __device__ int operator-(lib::Id a, lib::Id b) { return a.v * b.v; }
}  // namespace ops
