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
};

// Blocks walk down bands of eight tiles, so that those which run together share operands in L2.
DEVICE Corner corner_of_block(int tile_rows, int tile_columns) {
  constexpr int band = 8;
  const int top = blockIdx.y / band * band;
  const int height = smaller(band, gridDim.y - top);
  const int place = (blockIdx.y - top) * gridDim.x + blockIdx.x;
  return {(top + place % height) * tile_rows, place / height * tile_columns};
}

template <typename Void>
DEVICE auto* element_at(const Matrix<Void>& matrix, Type type, int row, int column) {
  return element_at(matrix.data, type,
                    blockIdx.z * matrix.batch_stride + row * matrix.row_stride + column);
}

DEVICE float scaled_alpha(const Gemm& gemm) {
  return gemm.alpha * (gemm.a_scale ? *gemm.a_scale : 1) * (gemm.b_scale ? *gemm.b_scale : 1);
}

// Writes eight adjacent elements of D, or those of them that exist.
DEVICE void finish_eight(const Gemm& gemm, float alpha, int row, int column, Eight sums) {
  const int count = gemm.n - column;
  if (row >= gemm.m || count <= 0) return;
  const Type type = gemm.output;
  sums.scale(alpha);
  if (gemm.beta != 0)
    sums.add(gemm.beta, load_eight(element_at(gemm.c, type, row, column), type, count));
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
  store_eight(element_at(gemm.d, type, row, column), type, count, sums);
}

// Whether D is alpha * A * B alone, in 16 bits and in whole chunks up to `last_column`.
DEVICE bool is_plain(const Gemm& gemm, int last_column) {
  const bool is_fused = gemm.beta != 0 || gemm.bias || gemm.activation != Activation::none;
  const bool is_chunked =
      is_whole_and_aligned(element_at(gemm.d, gemm.output, 0, 0), 8) && gemm.d.row_stride % 8 == 0;
  return !is_fused && size_of(gemm.output) == 2 && is_chunked && last_column < gemm.n;
}

// The common case of finish_slabs. With no choices to make it can be unrolled, so that the stores
// overlap; nothing else hides them, as a multiprocessor holds one block.
DEVICE void finish_plain_slabs(const Gemm& gemm, float alpha, const Slabs& slabs, Shared scratch,
                               Corner first, Corner step) {
  constexpr int pitch = (64 + 8) * 2;
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int slab = 0; slab < 4; ++slab) {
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
      if (row < gemm.m) store_global(element_at(gemm.d, Type::f16, row, column), chunks[i]);
    }
  }
}

// Writes a warp's slabs, which start at `first` and lie `step` apart. Each goes through shared
// memory, which must be free, so that a lane gets eight adjacent sums in place of two.
DEVICE void finish_slabs(const Gemm& gemm, const Slabs& slabs, Corner first, Corner step) {
  constexpr int pitch = (64 + 8) * 4;
  const int lane = threadIdx.x % 32;
  const Shared scratch = dynamic_shared() + threadIdx.x / 32 * 16 * pitch;
  const float alpha = scaled_alpha(gemm);
  if (is_plain(gemm, first.column + 3 * step.column + 63)) {
    finish_plain_slabs(gemm, alpha, slabs, scratch, first, step);
    return;
  }

#pragma unroll 1
  for (int slab = 0; slab < 4; ++slab) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (i != slab) continue;  // registers cannot be indexed
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        const Shared to = scratch + lane / 4 * pitch + j * 32 + lane % 4 * 8;
        store_shared(to, as_bits(slabs[i][j][0]), as_bits(slabs[i][j][1]));
        store_shared(to + 8 * pitch, as_bits(slabs[i][j][2]), as_bits(slabs[i][j][3]));
      }
    }
    sync_warp();
#pragma unroll 1
    for (int row = lane / 8; row < 16; row += 4) {
      const Shared from = scratch + row * pitch + lane % 8 * 32;
      finish_eight(gemm, alpha, first.row + slab * step.row + row,
                   first.column + slab * step.column + lane % 8 * 8,
                   load_shared_eight(from, from + 16));
    }
    sync_warp();
  }
}

}  // namespace cubinet::reference
