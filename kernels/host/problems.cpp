#include "host/problems.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace cubinet::reference {
namespace {

using std::int64_t;

constexpr int chunk_bytes = 16;

[[noreturn]] void refuse(const std::string& problem, const std::string& help) {
  throw std::invalid_argument(problem + "\n  help: " + help);
}

void require(bool condition, const char* problem, const char* help) {
  if (!condition) refuse(problem, help);
}

bool is_aligned(const void* address, int bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

void check_alignment(const char* name, const void* address, int element_size) {
  if (!is_aligned(address, element_size))
    refuse(std::string("`") + name + "` does not start on an element",
           "align it to " + std::to_string(element_size) + " bytes");
}

void check_pointer(const char* name, const void* address, Type type) {
  if (!address) refuse(std::string("`") + name + "` is null", "set its `data` to a device address");
  check_alignment(name, address, size_of(type));
}

template <typename Void>
void check_matrix(const char* name, const Matrix<Void>& matrix, Type type, int rows, int columns) {
  check_pointer(name, matrix.data, type);
  if (rows > 1 && matrix.row_stride < columns)
    refuse(std::string("`") + name + "` has rows of " + std::to_string(columns) +
               " elements, and a `row_stride` of " + std::to_string(matrix.row_stride),
           "give the distance between rows as they are stored, in elements");
}

// Whether every row starts on a chunk.
template <typename... Strides>
bool is_chunked(const void* data, Type type, Strides... strides) {
  return is_aligned(data, chunk_bytes) && ((strides % (chunk_bytes / size_of(type)) == 0) && ...);
}

template <typename Void>
void advance(Matrix<Void>& matrix, Type type, int64_t batches, int64_t elements) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const char, char>;
  if (!matrix.data) return;
  matrix.data =
      static_cast<Byte*>(matrix.data) + (batches * matrix.batch_stride + elements) * size_of(type);
}

}  // namespace

void check_shape(const Gemm& gemm) {
  require(std::min({gemm.m, gemm.n, gemm.k, gemm.batch}) >= 0, "a GEMM has a negative size",
          "check `m`, `n`, `k` and `batch`");
  require(gemm.input >= Type::f32 && gemm.input <= Type::e4m3, "a GEMM's `input` is not a type",
          "use f32, tf32, f16, bf16 or e4m3");
  require(gemm.output == Type::f32 || gemm.output == Type::f16 || gemm.output == Type::bf16,
          "a GEMM cannot write this `output` type", "use f32, f16 or bf16");
  require(gemm.activation >= Activation::none && gemm.activation <= Activation::gelu,
          "a GEMM's `activation` is unknown", "use none, relu or gelu");
}

void check_shape(const Attention& attention) {
  const auto& a = attention;
  require(std::min({a.batch, a.heads, a.kv_heads, a.queries, a.keys}) >= 0,
          "attention has a negative size",
          "check `batch`, `heads`, `kv_heads`, `queries` and `keys`");
  require(a.type == Type::f16 || a.type == Type::bf16, "attention cannot take this `type`",
          "use f16 or bf16");
  require(a.head_size == 64 || a.head_size == 128, "attention takes a `head_size` of 64 or 128",
          "pad smaller heads with zeros, and give `scale` for the size that they had");
  require(a.kv_heads == 0 || a.heads % a.kv_heads == 0, "`kv_heads` does not divide `heads`",
          "give each key and value head the same number of query heads");
  require(a.scale >= 0 && std::isfinite(a.scale), "attention's `scale` is negative or not finite",
          "give a positive one, or zero for 1 / sqrt(head_size)");
  require(std::max(a.batch, a.heads) <= most_blocks,
          "attention takes at most 65535 sequences and 65535 heads", "split the call");
}

void check_memory(const Gemm& gemm) {
  const auto& g = gemm;
  if (g.k > 0) {
    check_matrix("a", g.a, g.input, g.transpose_a ? g.k : g.m, g.transpose_a ? g.m : g.k);
    check_matrix("b", g.b, g.input, g.transpose_b ? g.n : g.k, g.transpose_b ? g.k : g.n);
  }
  if (g.beta != 0) check_matrix("c", g.c, g.output, g.m, g.n);
  check_matrix("d", g.d, g.output, g.m, g.n);
  check_alignment("bias", g.bias, size_of(g.output));
  require(g.batch == 1 || g.d.batch_stride != 0, "every batch would write the same `d`",
          "set its `batch_stride`");
}

void check_memory(const Attention& attention) {
  const auto& a = attention;
  check_pointer("q", a.q.data, a.type);
  check_pointer("o", a.o.data, a.type);
  if (a.keys > 0 || a.key_offsets) {
    check_pointer("k", a.k.data, a.type);
    check_pointer("v", a.v.data, a.type);
  }
  const auto is_apart = [&](int count, int64_t stride) {
    return count == 1 || std::abs(stride) >= a.head_size;
  };
  require(is_apart(a.queries, a.o.row_stride) && is_apart(a.heads, a.o.head_stride) &&
              is_apart(a.batch, a.query_offsets ? a.o.row_stride : a.o.batch_stride),
          "the vectors of `o` overlap", "set its strides, in elements");
}

bool is_empty(const Gemm& gemm) { return gemm.m == 0 || gemm.n == 0 || gemm.batch == 0; }

bool is_empty(const Attention& attention) {
  return attention.queries == 0 || attention.heads == 0 || attention.batch == 0;
}

bool suits_tensor_cores(const Gemm& gemm) {
  const auto suits = [&](const Matrix<const void>& matrix) {
    return is_chunked(matrix.data, gemm.input, matrix.row_stride,
                      gemm.batch > 1 ? matrix.batch_stride : 0);
  };
  const bool is_k_major = !gemm.transpose_a && gemm.transpose_b;
  return suits(gemm.a) && suits(gemm.b) && (gemm.input != Type::e4m3 || is_k_major);
}

bool suits_tensor_cores(const Attention& attention) {
  const auto suits = [&](const auto& heads) {
    return is_chunked(heads.data, attention.type, heads.batch_stride, heads.row_stride,
                      heads.head_stride);
  };
  return suits(attention.q) && suits(attention.k) && suits(attention.v) && suits(attention.o);
}

Attention with_defaults(Attention attention) {
  if (attention.kv_heads == 0) attention.kv_heads = attention.heads;
  if (attention.scale == 0)
    attention.scale = 1 / std::sqrt(static_cast<float>(attention.head_size));
  return attention;
}

Gemm part_of(Gemm gemm, int64_t row, int rows, int64_t batch, int batches) {
  gemm.m = static_cast<int>(std::min<int64_t>(rows, gemm.m - row));
  gemm.batch = static_cast<int>(std::min<int64_t>(batches, gemm.batch - batch));
  advance(gemm.a, gemm.input, batch, gemm.transpose_a ? row : row * gemm.a.row_stride);
  advance(gemm.b, gemm.input, batch, 0);
  advance(gemm.c, gemm.output, batch, row * gemm.c.row_stride);
  advance(gemm.d, gemm.output, batch, row * gemm.d.row_stride);
  return gemm;
}

}  // namespace cubinet::reference
