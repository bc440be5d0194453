#pragma once

constexpr int green = 9;
namespace lib {
enum class Colour { red, green };
namespace inner {
using enum Colour;
inline __device__ int chosen() { return static_cast<int>(green); }
}  // namespace inner
}  // namespace lib
