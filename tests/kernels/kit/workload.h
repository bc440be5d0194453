// The large problems that are timed, and their operands.
#pragma once

#include <cubinet/reference.hpp>
#include <variant>

#include "kit/large_arrays.h"
#include "kit/rivals.h"

namespace cubinet::checks {

using Shape = std::variant<reference::Gemm, reference::Attention>;

struct Problem {
  std::string name;   // `gemm-bf16-nn`, `attention128-f16`
  std::string label;  // the same for people
  int size;
  Shape shape;      // with no pointers
  double goal = 0;  // the share of the vendor's speed to reach at full size, if any

  double flops() const;
  const cubinet_choice* predict(const reference::Kernels& kernels, const cubinet_gpu& gpu) const;
};

// `size` is GEMM's M, N and K and attention's length, a multiple of 64.
Problem gemm_problem(Type input, bool transpose_b, int size);
Problem attention_problem(Type type, int head_size, int size);

// A problem with its inputs on the current device.
class Workload {
 public:
  explicit Workload(const Problem& problem);

  Output new_output() const;
  // The problem, with these inputs and that output.
  Shape writing_to(const Output& output) const;

  // Throws unless every element was written, and a sample of them matches FP64 on the host. The
  // usual cases are too small to show a fault that needs many tiles for each SM.
  void check_sample(const std::vector<float>& results) const;

 private:
  Shape shape_;
  std::vector<RandomInput> inputs_;  // A and B, or Q, K and V
};

}  // namespace cubinet::checks
