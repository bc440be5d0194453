#pragma once

namespace lib {
inline __device__ int scale(int x, int by) { return x * by; }
inline __device__ int scale(long x) { return x; }
constexpr int usual = 3;
inline __device__ int scale(int x, int by = usual);
}  // namespace lib
