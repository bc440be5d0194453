// All that a warp does with its queries between the tensor cores' two products, and after them.
//
// Scores never leave registers: an accumulator has the layout of an A operand, under mma.sync and
// wgmma alike, so they are narrowed in place.
#pragma once

#include "attention/block.cuh"
#include "common/tiles.cuh"

namespace cubinet::reference {

// A band is 16 queries. In each, a lane has parts of two rows, eight apart: element e of an
// accumulator is in row e / 2.
template <typename T, int HeadSize, int Keys, int Bands>
class WarpQueries {
 public:
  using Layout = Swizzled<HeadSize * 2>;
  using Scores = float[Bands][Keys / 8][4];

  static DEVICE int first_row() { return threadIdx.x / 32 * rows; }

  DEVICE void mask(Scores& scores, const QueryTile& tile, int first_key) const {
    if (tile.keys_seen_by(first_row()) >= int64_t{first_key} + Keys) return;
    for_each_row([&](int band, int half) {
      const int seen = larger(0, tile.keys_seen_by(row(band, half))) - (first_key + column());
#pragma unroll
      for (int j = 0; j < Keys / 4; ++j)
        if (j / 2 * 8 + j % 2 >= seen) in_row(scores[band], half, j) = -INFINITY;
    });
  }

  // Turns scores into weights. `rescale` must follow before they are added to `out`.
  //
  // One fused multiply-add gives each exponent, as score * c - peak * c. That rounds peak * c,
  // which is harmless until scores are huge: a peak of a billion would weigh 2^64 and not one. So
  // a large peak is subtracted first.
  DEVICE void weigh(Scores& scores, float scale) {
    constexpr float largest_fused = 256;
    const float to_exponent = scale * log2_of_e;
    float offsets[Bands][2];
    bool is_large = false;
    for_each_row([&](int band, int half) {
      Softmax& softmax = softmax_[band][half];
      float greatest = -INFINITY;
#pragma unroll
      for (int j = 0; j < Keys / 4; ++j) greatest = fmaxf(greatest, in_row(scores[band], half, j));
      factors_[band][half] = softmax.raise(max_of_four_lanes(greatest), scale);
      offsets[band][half] = -softmax.peak * to_exponent;
      is_large |= fabsf(offsets[band][half]) > largest_fused;
    });
    if (is_large) {
      for_each_row([&](int band, int half) {
        offsets[band][half] = 0;
#pragma unroll
        for (int j = 0; j < Keys / 4; ++j)
          in_row(scores[band], half, j) -= softmax_[band][half].peak;
      });
    }
    for_each_row([&](int band, int half) {
#pragma unroll
      for (int j = 0; j < Keys / 4; ++j) {
        float& score = in_row(scores[band], half, j);
        score = fast_exp2(fmaf(score, to_exponent, offsets[band][half]));
        softmax_[band][half].sum += score;
      }
    });
  }

  DEVICE void rescale() {
    bool has_risen = false;
    for_each_row([&](int band, int half) { has_risen |= factors_[band][half] != 1; });
    if (!has_risen) return;
    for_each_row([&](int band, int half) {
#pragma unroll
      for (int j = 0; j < HeadSize / 4; ++j) in_row(out[band], half, j) *= factors_[band][half];
    });
  }

  // A band's weights of the 16 keys at `step`, as an A operand.
  static DEVICE Chunk narrow(const float (&band)[Keys / 8][4], int step) {
    const float* left = band[2 * step];
    const float* right = band[2 * step + 1];
    return {pack(T::type, left[0], left[1]), pack(T::type, left[2], left[3]),
            pack(T::type, right[0], right[1]), pack(T::type, right[2], right[3])};
  }

  // The output goes over the warp's own queries, and leaves from there in whole chunks.
  template <typename QueryLayout = Layout>
  DEVICE void finish(const QueryTile& tile, Shared queries, const Attention& problem) {
    for_each_row([&](int band, int half) {
      Softmax& softmax = softmax_[band][half];
      softmax.sum = sum_of_four_lanes(softmax.sum);
      tile.store_log_sum_exp(row(band, half), softmax.log_sum_exp(problem.scale));
      const float factor = softmax.normalizer();
#pragma unroll
      for (int j = 0; j < Layout::chunks; ++j) {
        const float* pair = out[band][j] + 2 * half;
        store_shared(queries + QueryLayout::offset(row(band, half), j) + column() * 2,
                     pack(T::type, pair[0] * factor, pair[1] * factor));
      }
    });
    sync_warp();

    const int lane = threadIdx.x % 32;
    const int chunk = lane % Layout::chunks;
    const int end = smaller(first_row() + rows, tile.rows());
    char* to = tile.o(0) + chunk * 16;
#pragma unroll 1
    for (int line = first_row() + lane / Layout::chunks; line < end; line += 32 / Layout::chunks)
      store_global(to + line * problem.o.row_stride * 2,
                   load_shared(queries + QueryLayout::offset(line, chunk)));
  }

  float out[Bands][HeadSize / 8][4] = {};

 private:
  static constexpr int rows = 16 * Bands;

  static DEVICE int row(int band, int half) {
    return first_row() + band * 16 + half * 8 + threadIdx.x % 32 / 4;
  }
  static DEVICE int column() { return threadIdx.x % 4 * 2; }

  template <typename Visit>
  static DEVICE void for_each_row(Visit visit) {
#pragma unroll
    for (int i = 0; i < 2 * Bands; ++i) visit(i / 2, i % 2);
  }

  template <int Count>
  static DEVICE float& in_row(float (&band)[Count][4], int half, int index) {
    return band[index / 2][2 * half + index % 2];
  }

  Softmax softmax_[Bands][2];
  float factors_[Bands][2];
};

}  // namespace cubinet::reference
