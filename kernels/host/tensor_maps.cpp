#include "host/tensor_maps.h"

#include <algorithm>
#include <cstdint>

#include "common/box.h"
#include "host/problems.h"

namespace cubinet::reference {
namespace {

using std::int64_t;

struct Axis {
  int64_t extent = 1;
  int64_t stride = 0;  // in elements
};

// Matrices of `lines` by `columns`, one for each head and batch.
struct Operand {
  const void* data;
  Type type;
  int columns;
  Axis lines;
  Axis heads;
  Axis batches;

  bool suits(bool has_strides) const {
    constexpr int64_t stride_limit = int64_t{1} << 40;  // in bytes
    const auto is_mappable = [&](Axis axis) {
      return axis.extent <= 1 || (axis.stride >= 0 && axis.stride < stride_limit / size_of(type));
    };
    // A box spans many lines, so unlike heads and batches they cannot be mapped as one.
    const bool repeats_a_line = has_strides && lines.extent > 1 && lines.stride == 0;
    return columns > 0 && lines.extent > 0 && !repeats_a_line && is_mappable(lines) &&
           is_mappable(heads) && is_mappable(batches);
  }

  // An axis that is shared or single is mapped as single. Its stride is then never used, but must
  // still be one that the driver takes.
  TiledTensor tiled() const {
    const int size = size_of(type);
    const auto extent = [](Axis axis) { return axis.stride == 0 ? 1 : axis.extent; };
    const auto stride = [&](Axis axis) {
      return extent(axis) > 1 ? axis.stride * size : (int64_t{columns} * size + 15) / 16 * 16;
    };
    return TiledTensor(size == 1 ? CUBINET_ELEMENT_U8 : CUBINET_ELEMENT_U16, data)
        .extents({columns, extent(lines), extent(heads), extent(batches)})
        .strides({stride(lines), stride(heads), stride(batches)})
        .box({box_line_bytes / size, box_lines, 1, 1})
        .swizzle(box_line_bytes)
        .l2_promotion(128);
  }
};

std::array<Operand, 2> operands_of(const Gemm& gemm) {
  const auto operand = [&](const Matrix<const void>& matrix, int outer, bool k_major) -> Operand {
    return {.data = matrix.data,
            .type = gemm.input,
            .columns = k_major ? gemm.k : outer,
            .lines = {k_major ? outer : gemm.k, matrix.row_stride},
            .heads = {},
            .batches = {gemm.batch, matrix.batch_stride}};
  };
  return {operand(gemm.a, gemm.m, !gemm.transpose_a), operand(gemm.b, gemm.n, gemm.transpose_b)};
}

std::array<Operand, 3> operands_of(const Attention& attention) {
  const Attention a = with_defaults(attention);
  const auto operand = [&](const Heads<const void>& heads, int rows, int count) -> Operand {
    return {.data = heads.data,
            .type = a.type,
            .columns = a.head_size,
            .lines = {rows, heads.row_stride},
            .heads = {count, heads.head_stride},
            .batches = {a.batch, heads.batch_stride}};
  };
  return {operand(a.q, a.queries, a.heads), operand(a.k, a.keys, a.kv_heads),
          operand(a.v, a.keys, a.kv_heads)};
}

template <typename Problem>
bool operands_suit(const Problem& problem, const void* output) {
  return is_empty(problem) ||
         std::ranges::all_of(operands_of(problem), [&](const Operand& operand) {
           return operand.suits(output != nullptr);
         });
}

}  // namespace

// The kernel counts its tiles in an int, and no tile is smaller than a box.
bool suits_tma(const Gemm& gemm) {
  const int64_t most_in_batch = (int64_t{gemm.m} / box_lines + 1) * (gemm.n / box_lines + 1);
  return gemm.batch <= INT32_MAX / most_in_batch && operands_suit(gemm, gemm.d.data);
}

// Where sequences are packed, only the GPU knows where each ends, and TMA would read on past it.
bool suits_tma(const Attention& attention) {
  return attention.query_offsets == nullptr && attention.key_offsets == nullptr &&
         operands_suit(attention, attention.o.data);
}

std::array<TiledTensor, 2> tensors_of(const Gemm& gemm) {
  const auto [a, b] = operands_of(gemm);
  return {a.tiled(), b.tiled()};
}

std::array<TiledTensor, 3> tensors_of(const Attention& attention) {
  const auto [q, k, v] = operands_of(attention);
  return {q.tiled(), k.tiled(), v.tiled()};
}

}  // namespace cubinet::reference
