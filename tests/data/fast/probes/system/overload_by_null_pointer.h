#pragma once

namespace lib {
struct Options;
inline __device__ int pick(int, const Options*) { return 1; }
inline __device__ int pick(long, const void*) { return 2; }
}  // namespace lib
