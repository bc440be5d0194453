// Runs problems through the host API on the current device, and compares the results with FP64.
// The emulated tests and the GPU kit share these cases, so hardware gets the same questions.
#pragma once

#include <cubinet/reference.hpp>
#include <string>
#include <vector>

namespace cubinet::checks {

// In both kinds of case `problem` has no pointers or strides. Rows are padded with NaNs, to whole
// chunks of 16 bytes or, if `misaligned`, to no such thing.
struct GemmCase {
  std::string name;
  reference::Gemm problem;
  bool has_bias = false;
  bool has_scales = false;
  bool in_place = false;   // C is D
  bool shares_b = false;   // among the batches
  double constant = 0;     // of every element of A and B; zero makes them random
  bool fills_gpu = false;  // with batches: one more than two for each multiprocessor
  bool misaligned = false;
  bool misaligned_output = false;
};

struct AttentionCase {
  std::string name;
  reference::Attention problem;
  std::vector<int> ragged_queries;
  std::vector<int> ragged_keys;
  double magnitude = 2;  // of Q and K
  bool heads_outermost = false;
  bool shares_keys = false;  // and values, among the sequences
  bool has_log_sum_exp = true;
  bool misaligned = false;
};

// The first case of each list is one block that goes round its pipeline more than once.
std::vector<GemmCase> gemm_cases(reference::Type input);
std::vector<AttentionCase> attention_cases(reference::Type type, int head_size);

// What was wrong; empty if nothing was.
std::string check(const reference::Kernels& kernels, const GemmCase& given);
std::string check(const reference::Kernels& kernels, const AttentionCase& given);

}  // namespace cubinet::checks
