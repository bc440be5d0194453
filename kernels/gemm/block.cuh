// What every GEMM variant shares: which tile a block takes, and how its sums become D.
//
// Output type, C, bias and activation are chosen at run time. They stay outside the main loop, and
// one kernel for all of them keeps the bundle small.
#pragma once

#include "common/elements.cuh"

namespace cubinet::reference {

struct Corner {
  int row;
  int column;
  int batch = 0;
};

// Renumbers the tile at `place`, among `count` of them, so that successive tiles walk down bands
// and those which run together share operands in L2. With bands of two:
//
//   0 1 2        0 2 4
//   3 4 5   to   1 3 5
//   6 7 8        6 7 8
template <int Band>
DEVICE Corner in_bands(Corner place, Corner count, Corner tile) {
  const int top = place.row / Band * Band;
  const int height = smaller(Band, count.row - top);
  const int index = (place.row - top) * count.column + place.column;
  return {(top + index % height) * tile.row, index / height * tile.column, place.batch};
}

// Where each block has one tile.
DEVICE Corner corner_of_block(int tile_rows, int tile_columns) {
  const auto corner = [](const auto& index) -> Corner {
    return {static_cast<int>(index.y), static_cast<int>(index.x), static_cast<int>(index.z)};
  };
  return in_bands<8>(corner(blockIdx), corner(gridDim), {tile_rows, tile_columns});
}

template <typename Void>
DEVICE auto* element_at(const Matrix<Void>& matrix, Type type, int batch, int row, int column) {
  return element_at(matrix.data, type,
                    batch * matrix.batch_stride + row * matrix.row_stride + column);
}

DEVICE float scaled_alpha(const Gemm& gemm) {
  return gemm.alpha * (gemm.a_scale ? *gemm.a_scale : 1) * (gemm.b_scale ? *gemm.b_scale : 1);
}

// Writes eight adjacent elements of D, or those of them that exist.
DEVICE void finish_eight(const Gemm& gemm, float alpha, Corner first, Eight sums) {
  const auto [row, column, batch] = first;
  const int count = gemm.n - column;
  if (row >= gemm.m || count <= 0) return;
  const Type type = gemm.output;
  sums.scale(alpha);
  if (gemm.beta != 0)
    sums.add(gemm.beta, load_eight(element_at(gemm.c, type, batch, row, column), type, count));
  if (gemm.bias) sums.add(1, load_eight(element_at(gemm.bias, type, column), type, count));

  if (gemm.activation == Activation::relu) {
#pragma unroll
    for (float& x : sums.value) x = x < 0 ? 0 : x;  // unlike fmaxf, this keeps a NaN
  } else if (gemm.activation == Activation::gelu) {
#pragma unroll 2
    for (int i = 0; i < 8; ++i) {
      const float x = sums.value[0];
      sums.shift_in(0.5F * x * (1 + erff(x * 0.70710678F)));
    }
  }
  store_eight(element_at(gemm.d, type, batch, row, column), type, count, sums);
}

// Whether D is alpha * A * B alone, in 16 bits and in whole chunks up to `last_column`.
DEVICE bool is_plain(const Gemm& gemm, int batch, int last_column) {
  const bool is_fused = gemm.beta != 0 || gemm.bias || gemm.activation != Activation::none;
  const bool is_chunked = is_whole_and_aligned(element_at(gemm.d, gemm.output, batch, 0, 0), 8) &&
                          gemm.d.row_stride % 8 == 0;
  return !is_fused && size_of(gemm.output) == 2 && is_chunked && last_column < gemm.n;
}

// The shared memory that a warp's results go through: a slab in 16 bits, or half of one in 32.
constexpr int scratch_bytes = 16 * (64 + 8) * 2;

// The common case of finish_slabs. With no choices to make it can be unrolled, so that the stores
// overlap; nothing else hides them, as a multiprocessor holds one block.
template <int Count>
DEVICE void finish_plain_slabs(const Gemm& gemm, float alpha, const Slab (&slabs)[Count],
                               Shared scratch, Corner first, Corner step) {
  constexpr int pitch = scratch_bytes / 16;
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int slab = 0; slab < Count; ++slab) {
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const float* pair = slabs[slab][i / 2] + i % 2 * 2;
      store_shared(scratch + (lane / 4 + i % 2 * 8) * pitch + i / 2 * 16 + lane % 4 * 4,
                   pack(gemm.output, alpha * pair[0], alpha * pair[1]));
    }
    sync_warp();
    Chunk chunks[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      chunks[i] = load_shared(scratch + (4 * i + lane / 8) * pitch + lane % 8 * 16);
    sync_warp();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = first.row + slab * step.row + 4 * i + lane / 8;
      const int column = first.column + slab * step.column + lane % 8 * 8;
      if (row < gemm.m)
        store_global(element_at(gemm.d, Type::f16, first.batch, row, column), chunks[i]);
    }
  }
}

// Writes a warp's slabs, which start at `first` and lie `step` apart. Each goes through the warp's
// part of `scratches`, so that a lane gets eight adjacent sums in place of two.
template <int Count>
DEVICE void finish_slabs(const Gemm& gemm, const Slab (&slabs)[Count], Shared scratches,
                         Corner first, Corner step) {
  constexpr int pitch = scratch_bytes / 8;
  const int lane = threadIdx.x % 32;
  const Shared scratch = scratches + threadIdx.x / 32 * scratch_bytes;
  const float alpha = scaled_alpha(gemm);
  if (is_plain(gemm, first.batch, first.column + (Count - 1) * step.column + 63)) {
    finish_plain_slabs(gemm, alpha, slabs, scratch, first, step);
    return;
  }

#pragma unroll 1
  for (int half = 0; half < 2 * Count; ++half) {
#pragma unroll
    for (int i = 0; i < 2 * Count; ++i) {
      if (i != half) continue;  // registers cannot be indexed
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        const float* pair = slabs[i / 2][j] + i % 2 * 2;
        store_shared(scratch + lane / 4 * pitch + j * 32 + lane % 4 * 8, as_bits(pair[0]),
                     as_bits(pair[1]));
      }
    }
    sync_warp();
    const int top = first.row + half / 2 * step.row + half % 2 * 8;
    const int column = first.column + half / 2 * step.column + lane % 8 * 8;
#pragma unroll 1
    for (int row = lane / 8; row < 8; row += 4) {
      const Shared from = scratch + row * pitch + lane % 8 * 32;
      finish_eight(gemm, alpha, {top + row, column, first.batch},
                   load_shared_eight(from, from + 16));
    }
    sync_warp();
  }
}

}  // namespace cubinet::reference
