// What all variants of attention share: a block's part of the problem, and the softmax.
//
// Blocks run over tiles of queries, heads and sequences. Within one, four adjacent lanes share a
// query, and warps never exchange anything.
#pragma once

#include "common/elements.cuh"

namespace cubinet::reference {

constexpr int attention_threads = 128;
constexpr float log2_of_e = 1.44269504F;

// Rows are counted from the tile's first query. The host has filled in the problem's defaults.
class QueryTile {
 public:
  // The last tiles go first, since under a causal mask they have the most to do.
  DEVICE QueryTile(const Attention& problem, int tile_rows)
      : problem_(problem), first_((gridDim.x - 1 - blockIdx.x) * tile_rows) {
    const int queries = length(problem.query_offsets, problem.queries);
    keys_ = length(problem.key_offsets, problem.keys);
    rows_ = smaller(queries - first_, tile_rows);
    first_row_keys_ = problem.causal ? keys_ - (queries - first_ - 1) : keys_;
  }

  DEVICE int first() const { return first_; }
  DEVICE int kv_head() const { return blockIdx.y / (problem_.heads / problem_.kv_heads); }

  // Not positive where a ragged sequence has already ended.
  DEVICE int rows() const { return rows_; }
  DEVICE int keys_seen_by(int row) const {
    return first_row_keys_ + smaller(row, keys_ - first_row_keys_);
  }
  DEVICE int keys_needed() const { return larger(0, keys_seen_by(rows_ - 1)); }

  DEVICE const char* q(int row) const {
    return at(problem_.q, problem_.query_offsets, blockIdx.y, first_ + row);
  }
  DEVICE char* o(int row) const {
    return at(problem_.o, problem_.query_offsets, blockIdx.y, first_ + row);
  }
  DEVICE const char* k(int key) const {
    return at(problem_.k, problem_.key_offsets, kv_head(), key);
  }
  DEVICE const char* v(int key) const {
    return at(problem_.v, problem_.key_offsets, kv_head(), key);
  }

  DEVICE void store_log_sum_exp(int row, float value) const {
    if (!problem_.log_sum_exp || row >= rows_ || threadIdx.x % 4 != 0) return;
    const int64_t head = int64_t{blockIdx.z} * problem_.heads + blockIdx.y;
    problem_.log_sum_exp[head * problem_.queries + first_ + row] = value;
  }

 private:
  static DEVICE int length(const int* offsets, int otherwise) {
    return offsets ? offsets[blockIdx.z + 1] - offsets[blockIdx.z] : otherwise;
  }

  template <typename Void>
  static DEVICE auto at(const Heads<Void>& heads, const int* offsets, int head, int row)
      -> decltype(element_at(heads.data, Type::f16, 0)) {
    const int64_t start =
        offsets ? offsets[blockIdx.z] * heads.row_stride : blockIdx.z * heads.batch_stride;
    return element_at(heads.data, Type::f16,
                      start + head * heads.head_stride + row * heads.row_stride);
  }

  const Attention& problem_;
  int first_;
  int rows_;
  int keys_;
  int first_row_keys_;
};

DEVICE float sum_of_four_lanes(float value) {
  value += shuffle_xor(value, 1);
  return value + shuffle_xor(value, 2);
}

DEVICE float max_of_four_lanes(float value) {
  value = fmaxf(value, shuffle_xor(value, 1));
  return fmaxf(value, shuffle_xor(value, 2));
}

// One query's online softmax, over unscaled scores. Nothing is divided by the sum until the end.
struct Softmax {
  // Takes the greatest of the next scores, and returns the factor for what was summed so far.
  DEVICE float raise(float greatest, float scale) {
    const float before = peak;
    peak = fmaxf(peak, greatest);
    const float factor = relative(before, scale);
    sum *= factor;
    return factor;
  }

  DEVICE float weigh(float score, float scale) {
    const float weight = relative(score, scale);
    sum += weight;
    return weight;
  }

  // Subtracting before scaling keeps the peak's weight exactly one, however large the scores.
  DEVICE float relative(float score, float scale) const {
    return fast_exp2((score - peak) * (scale * log2_of_e));
  }

  DEVICE float normalizer() const { return sum == 0 ? 0 : 1 / sum; }
  DEVICE float log_sum_exp(float scale) const {
    return sum == 0 ? -INFINITY : peak * scale + logf(sum);
  }

  // Finite, so that a masked score of -infinity gives a weight of zero and never a NaN.
  float peak = -3.40282347e38F;
  float sum = 0;
};

}  // namespace cubinet::reference
