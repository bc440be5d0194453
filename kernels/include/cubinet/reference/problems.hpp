// What the reference kernels are asked to compute. docs/kernels.md is the manual.
//
// Pointers are device addresses, and strides count elements. Later releases may add members, with
// defaults that keep today's meaning, so set members by name.
#pragma once

#include <cstdint>

namespace cubinet::reference {  // NOLINT(modernize-concat-nested-namespaces): that needs C++20
inline namespace v1 {

enum class Type {
  f32,
  tf32,  // stored as f32; may be rounded to a 10-bit mantissa for the tensor cores
  f16,
  bf16,
  e4m3,
};

constexpr int size_of(Type type) {
  if (type == Type::e4m3) return 1;
  return type == Type::f16 || type == Type::bf16 ? 2 : 4;
}

enum class Activation { none, relu, gelu };

// Row-major.
template <typename Void>
struct Matrix {
  Void* data = nullptr;
  std::int64_t row_stride = 0;  // the leading dimension
  std::int64_t batch_stride = 0;
};

// D = activation(alpha * A * B + beta * C + bias), accumulated in FP32.
struct Gemm {
  int m = 0;
  int n = 0;
  int k = 0;
  int batch = 1;
  Type input = Type::f32;    // of A and B
  Type output = Type::f32;   // of C, D and the bias: f32, f16 or bf16
  bool transpose_a = false;  // A is stored as k rows of m
  bool transpose_b = false;  // B is stored as n rows of k
  Matrix<const void> a;
  Matrix<const void> b;
  Matrix<const void> c;  // not read if beta is zero; may be D
  Matrix<void> d;
  float alpha = 1;
  float beta = 0;
  const void* bias = nullptr;  // n values, one for each column
  Activation activation = Activation::none;
  const float* a_scale = nullptr;  // one value each, by which alpha is multiplied
  const float* b_scale = nullptr;
};

// One vector of `head_size` adjacent elements for each sequence, position and head.
template <typename Void>
struct Heads {
  Void* data = nullptr;
  std::int64_t batch_stride = 0;  // unused where offsets are given
  std::int64_t row_stride = 0;
  std::int64_t head_stride = 0;
};

// O = softmax(scale * Q * K^T) * V. A query that sees no key gets zeros.
struct Attention {
  int batch = 1;
  int heads = 1;
  int kv_heads = 0;       // divides `heads`; zero means as many
  int head_size = 0;      // 64 or 128
  int queries = 0;        // in each sequence; with offsets, at least the most in any
  int keys = 0;           // in each sequence; unused with offsets
  Type type = Type::f16;  // f16 or bf16
  bool causal = false;    // query i sees the keys up to i + keys - queries
  float scale = 0;        // positive; zero means 1 / sqrt(head_size)
  Heads<const void> q;
  Heads<const void> k;
  Heads<const void> v;
  Heads<void> o;
  // Optional, [batch][heads][queries]: the natural logarithm, or -infinity where no key is seen.
  float* log_sum_exp = nullptr;
  // Optional, batch + 1 values each: sequence i is rows offsets[i] to offsets[i + 1] - 1.
  const std::int32_t* query_offsets = nullptr;
  const std::int32_t* key_offsets = nullptr;
};

}  // namespace v1
}  // namespace cubinet::reference
