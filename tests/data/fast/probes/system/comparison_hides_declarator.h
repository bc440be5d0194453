#pragma once

constexpr int second = 9;
namespace lib {
constexpr int low = 1, high = 2;
constexpr int first = low<high, second = high> low;
inline __device__ int get() { return second; }
}  // namespace lib
