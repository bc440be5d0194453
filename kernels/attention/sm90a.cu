// FlashAttention-2 for Hopper where TMA cannot take the operands: two warpgroups, each with 64
// queries, cp.async and wgmma. ELEMENT is F16 or BF16.
//
// The exponentials take nearly as long as the products, so the two must overlap. Round r queues
// the scores of tile r and the values of tile r - 1, and weighs the scores while the values are
// added. The second warpgroup runs one barrier behind, so that the tensor cores always have work:
//
//   first    | products 1 | softmax 1  | products 2 | softmax 2  |
//   second   | softmax 0  | products 1 | softmax 1  | products 2 |
//
// A stage of shared memory holds what one round reads. While the first warpgroup is in round r,
// the second may still be reading stage r - 1, and stage r + 1 is being filled: hence three.
#include "attention/row_reader.cuh"
#include "attention/warp_queries.cuh"
#include "common/descriptors.cuh"
#include "ptx/warpgroup.cuh"

namespace cubinet::reference {
namespace {

constexpr int threads = 256;
constexpr int tile_rows = 128;
constexpr int stages = 3;

// Small heads have the most exponentials for each product. With short tiles two blocks share a
// multiprocessor, which overlaps them further.
constexpr int keys_in_tile(int head_size) { return head_size == 64 ? 64 : 128; }
constexpr int resident_blocks(int head_size) { return head_size == 64 ? 2 : 1; }

// Zero for the first warpgroup, and one for the second.
DEVICE int lag() { return threadIdx.x / 128; }

// The keys and values in shared memory, after the queries.
template <typename Layout, int Keys>
class Stages {
 public:
  DEVICE Stages(const Attention& problem, const QueryTile& tile)
      : k_(tile.k(0), problem.k.row_stride),
        v_(tile.v(0), problem.v.row_stride),
        needed_(tile.keys_needed()) {}

  static DEVICE Shared keys(uint32_t round) {
    return dynamic_shared() + (tile_rows + round % stages * 2 * Keys) * Layout::line_bytes;
  }
  static DEVICE Shared values(int round) { return keys(round) + Keys * Layout::line_bytes; }

  // In order, from round zero. Whatever lies past the last key arrives as zeros.
  DEVICE void start_copy(int round) {
    k_.start_copy(keys(round), needed_ - round * Keys);
    if (round > 0) v_.start_copy(values(round), needed_ - (round - 1) * Keys);
    commit_copies();
  }

 private:
  RowReader<Layout, Keys, threads> k_;
  RowReader<Layout, Keys, threads> v_;
  int needed_;
};

DEVICE void publish_copies() {
  wait_for_copies<0>();
  fence_async_proxy();
  sync_block();
}

// A warp's part in its warpgroup's two products. Both take their first operand from registers,
// which leaves the bandwidth of shared memory to the keys and values.
template <typename T, int HeadSize, int Keys>
struct WgmmaWarp : WarpQueries<T, HeadSize, Keys, 1> {
  using Queries = WarpQueries<T, HeadSize, Keys, 1>;
  using Layout = typename Queries::Layout;

  DEVICE explicit WgmmaWarp(Shared queries) {
    const uint32_t query_row = k_major_row<Layout, Side::a>(Queries::first_row());
#pragma unroll
    for (int step = 0; step < HeadSize / 16; ++step)
      q[step] = load_matrices(queries + Layout::moved(query_row, 0, 2 * step));
  }

  DEVICE void queue_scores(Shared keys) {
    pin(q);
    fence_wgmma(scores);
#pragma unroll
    for (int step = 0; step < HeadSize / 16; ++step)
      wgmma<T, false>(scores[0], q[step], describe<Layout, true>(keys, 0, step), step > 0);
    commit_wgmma();
  }

  // Once the values before them have been added, so that `out` and `weights` are free.
  DEVICE void take_weights() {
    wait_for_wgmma<0>(this->out);
    this->rescale();
#pragma unroll
    for (int step = 0; step < Keys / 16; ++step) weights[step] = Queries::narrow(scores[0], step);
  }

  DEVICE void queue_values(Shared values) {
    pin(weights);
    fence_wgmma(this->out);
#pragma unroll
    for (int step = 0; step < Keys / 16; ++step)
      wgmma<T, true>(this->out[0], weights[step], describe<Layout, false>(values, 0, step), true);
    commit_wgmma();
  }

  Chunk q[HeadSize / 16];
  typename Queries::Scores scores = {};
  Chunk weights[Keys / 16];
};

template <typename T, int HeadSize>
DEVICE void attend(const Attention& problem) {
  constexpr int tile_keys = keys_in_tile(HeadSize);
  using Warp = WgmmaWarp<T, HeadSize, tile_keys>;
  using Layout = typename Warp::Layout;

  const QueryTile tile(problem, tile_rows);
  if (tile.rows() <= 0) return;
  const Shared queries = dynamic_shared();
  RowReader<Layout, tile_rows, threads>(tile.q(0), problem.q.row_stride)
      .start_copy(queries, tile.rows());
  // The second warpgroup copies one round further ahead, since the first needs its share too.
  Stages<Layout, tile_keys> staged(problem, tile);
  staged.start_copy(0);
  if (lag() == 1) staged.start_copy(1);
  publish_copies();

  Warp warp(queries);
  const auto weigh = [&](int round) {
    sync_block();  // only for speed: it makes the lag half a round
    warp.mask(warp.scores, tile, round * tile_keys);
    warp.weigh(warp.scores, problem.scale);
    pin(warp.scores);
  };
  if (lag() == 1) sync_block();
  warp.queue_scores(staged.keys(0));
  staged.start_copy(1 + lag());
  wait_for_wgmma<0>(warp.scores);
  weigh(0);

  // Even with no keys there is a round zero, all masked.
  const int rounds = larger(1, tiles_over(tile.keys_needed(), tile_keys));
#pragma unroll 1
  for (int round = 1; round < rounds; ++round) {
    // At the end of the loop's body, ptxas would move this wait ahead of the exponentials.
    warp.take_weights();
    publish_copies();
    warp.queue_scores(staged.keys(round));
    staged.start_copy(round + 1 + lag());
    warp.queue_values(staged.values(round));
    wait_for_wgmma<1>(warp.scores);
    weigh(round);
  }
  warp.take_weights();
  publish_copies();
  warp.queue_values(staged.values(rounds));
  if (lag() == 0) sync_block();
  wait_for_wgmma<0>(warp.out);
  warp.finish(tile, queries, problem);
}

}  // namespace

template <typename T>
__global__ void __launch_bounds__(threads, resident_blocks(64))
    attention_tensor_64(const Attention problem) {
  attend<T, 64>(problem);
}

template <typename T>
__global__ void __launch_bounds__(threads, resident_blocks(128))
    attention_tensor_128(const Attention problem) {
  attend<T, 128>(problem);
}

template __global__ void attention_tensor_64<ELEMENT>(Attention);
template __global__ void attention_tensor_128<ELEMENT>(Attention);

}  // namespace cubinet::reference
