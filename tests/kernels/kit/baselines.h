// The parameters of the kernels in baselines.cu, which the reference kernels are timed beside.
#pragma once

#include <cstdint>

namespace cubinet::reference {

struct Baseline {
  void* from;
  void* to;
  std::int64_t count;  // of 16-byte chunks, of rounds, or of a row's elements
  float scale;
};

// What one thread does in one round of `multiply_floats`, and one warp in `multiply_halves`.
constexpr double flops_of_floats = 2 * 64 * 4;
constexpr double flops_of_halves = 2 * 16 * 256 * 16;

}  // namespace cubinet::reference
