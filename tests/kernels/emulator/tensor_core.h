// The arithmetic of one tensor-core instruction.
#pragma once

#include <cubinet/reference/problems.hpp>
#include <span>

namespace cubinet::emulator {

enum class Instruction { mma, wgmma };

struct TensorCore {
  int sm;
  reference::Type input;
  Instruction instruction;

  // Adds one row of A times B to one row of sums. `a` has the instruction's whole K, and `b` has
  // that many rows, each as long as `sums`. Both hold values of the type `input`. Throws
  // std::invalid_argument if the GPU is too old for the type or the instruction.
  void accumulate(std::span<float> sums, std::span<const float> a, std::span<const float> b) const;
};

}  // namespace cubinet::emulator
