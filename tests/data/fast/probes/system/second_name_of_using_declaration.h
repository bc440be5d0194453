#pragma once

namespace a {
inline __device__ int f(int) { return 1; }
inline __device__ int g(int) { return 2; }
}  // namespace a
namespace lib {
using a::f, a::g;
inline __device__ int g(long) { return 3; }
}  // namespace lib
