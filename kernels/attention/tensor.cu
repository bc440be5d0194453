// FlashAttention-2 with mma.sync. ELEMENT is F16 or, from sm_80, BF16.
//
// A block takes 128 queries, 32 to a warp. The values arrive while the scores are computed, and the
// next keys while the values are weighed.
//
// The queries are in dynamic shared memory, which the manifest sizes. Keys and values are in
// static shared memory, so that each target can take the tile that suits its GPU.
#include "attention/row_reader.cuh"
#include "attention/warp_queries.cuh"

namespace cubinet::reference {
namespace {

constexpr int tile_rows = 128;

// Of 128 elements, 48 keys are what the registers hold without spilling; two such blocks of 56 KiB
// share a multiprocessor that has 163 or 227 KiB. With 99 KiB that takes blocks of 48 KiB. Turing,
// with 64 KiB, also needs registers to copy through.
constexpr int keys_in_tile(int head_size) {
  if (arch < 80) return 32;
  if (head_size == 64) return 64;
  return arch == 86 || arch == 89 || arch >= 120 ? 32 : 48;
}

DEVICE void finish_own_copies() {
  if constexpr (arch >= 80) {
    commit_copies();
    wait_for_copies<0>();
  }
}

// A warp's two products.
template <typename T, int HeadSize, int Keys>
struct MmaWarp : WarpQueries<T, HeadSize, Keys, 2> {
  using Queries = WarpQueries<T, HeadSize, Keys, 2>;
  using Layout = typename Queries::Layout;
  using Scores = typename Queries::Scores;

  DEVICE void score(Scores& scores, Shared queries, Shared keys) const {
    const uint32_t query_row = k_major_row<Layout, Side::a>(Queries::first_row());
    const uint32_t key_row = k_major_row<Layout, Side::b>(0);
#pragma unroll
    for (int step = 0; step < HeadSize / 16; ++step) {
      const Chunk q[2] = {load_matrices(queries + Layout::moved(query_row, 0, 2 * step)),
                          load_matrices(queries + Layout::moved(query_row, 16, 2 * step))};
#pragma unroll
      for (int j = 0; j < Keys / 16; ++j) {
        const Chunk k = load_matrices(keys + Layout::moved(key_row, 16 * j, 2 * step));
        multiply<T>(scores[0][2 * j], scores[0][2 * j + 1], q[0], k);
        multiply<T>(scores[1][2 * j], scores[1][2 * j + 1], q[1], k);
      }
    }
  }

  DEVICE void add_values(const Scores& weights, Shared values) {
    const uint32_t value_row = outer_major_row<Layout, Side::b>(0);
#pragma unroll
    for (int step = 0; step < Keys / 16; ++step) {
      const Chunk p[2] = {Queries::narrow(weights[0], step), Queries::narrow(weights[1], step)};
#pragma unroll
      for (int j = 0; j < HeadSize / 16; ++j) {
        const Chunk v =
            load_matrices_transposed(values + Layout::moved(value_row, 16 * step, 2 * j));
        multiply<T>(this->out[0][2 * j], this->out[0][2 * j + 1], p[0], v);
        multiply<T>(this->out[1][2 * j], this->out[1][2 * j + 1], p[1], v);
      }
    }
  }
};

template <typename T, int HeadSize>
DEVICE void attend(const Attention& problem) {
  constexpr int tile_keys = keys_in_tile(HeadSize);
  using Warp = MmaWarp<T, HeadSize, tile_keys>;
  using Layout = typename Warp::Layout;
  constexpr int tile_bytes = tile_keys * Layout::line_bytes;

  const QueryTile tile(problem, tile_rows);
  if (tile.rows() <= 0) return;
  const Shared queries = dynamic_shared();
  const Shared keys = static_shared<2 * tile_bytes>();
  const Shared values = keys + tile_bytes;
  RowReader<Layout, tile_keys, attention_threads> k(tile.k(0), problem.k.row_stride);
  RowReader<Layout, tile_keys, attention_threads> v(tile.v(0), problem.v.row_stride);
  const int needed = tile.keys_needed();

  RowReader<Layout, tile_rows, attention_threads>(tile.q(0), problem.q.row_stride)
      .start_copy(queries, tile.rows());
  k.start_copy(keys, needed);
  finish_own_copies();
  sync_block();

  Warp warp;
  // Even with no keys there is one round, all masked: a way around the loop would cost registers.
  int left = needed;
#pragma unroll 1
  do {
    v.start_copy(values, left);
    typename Warp::Scores scores = {};
    warp.score(scores, queries, keys);
    finish_own_copies();
    sync_block();

    k.start_copy(keys, left - tile_keys);
    warp.mask(scores, tile, needed - left);
    warp.weigh(scores, problem.scale);
    warp.rescale();
    warp.add_values(scores, values);
    finish_own_copies();
    sync_block();
    left -= tile_keys;
  } while (left > 0);
  warp.finish(tile, queries, problem);
}

}  // namespace

template <typename T>
__global__ void __launch_bounds__(attention_threads) attention_tensor_64(const Attention problem) {
  attend<T, 64>(problem);
}

template <typename T>
__global__ void __launch_bounds__(attention_threads) attention_tensor_128(const Attention problem) {
  attend<T, 128>(problem);
}

template __global__ void attention_tensor_64<ELEMENT>(Attention);
template __global__ void attention_tensor_128<ELEMENT>(Attention);

}  // namespace cubinet::reference
