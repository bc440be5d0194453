// Attention for Hopper, in the manner of FlashAttention-3: a producer copies keys and values with
// TMA, and each consumer takes 64 queries through wgmma. ELEMENT is F16 or BF16.
//
// The exponentials take nearly as long as the products, so the two must overlap. Round r queues
// the scores of tile r and the values of tile r - 1, and weighs the scores while the values are
// added. The consumers take turns at queueing, so that the tensor cores always have work:
//
//   first    | products 1 | softmax 1  | products 2 | softmax 2  |
//   second   | softmax 0  | products 1 | softmax 1  | products 2 |
//
// Keys and values have a ring each, since a round finishes with its keys well before its values.
#include "attention/warp_queries.cuh"
#include "common/descriptors.cuh"
#include "common/pipeline.cuh"
#include "tuning.h"

namespace cubinet::reference {
namespace {

template <typename T, int HeadSize, typename Tuning>
class AttentionBlock {
 public:
  // Even if the mask hides all keys there is one round: a way around it would cost registers.
  DEVICE explicit AttentionBlock(const Attention& problem)
      : problem_(problem),
        tile_(problem, tile_rows),
        rounds_(larger(1, tiles_over(tile_.keys_needed(), tile_keys))) {}

  DEVICE void init_barriers() const {
    init_barrier(queries_full(), 1);
    keys_.init_barriers(consumer_warps);
    values_.init_barriers(consumer_warps);
#pragma unroll
    for (int consumer = 0; consumer < Tuning::consumers; ++consumer)
      init_barrier(turn(consumer), 4);
  }

  // In the order in which the consumers need them.
  DEVICE void produce(const TensorMap& q, const TensorMap& k, const TensorMap& v) {
    arrive_expecting(queries_full(), queries_bytes);
    copy_tile<T, tile_rows, HeadSize>(queries(), q, at(problem_.q, tile_.first(), blockIdx.y),
                                      queries_full());
    const int head = tile_.kv_head();
#pragma unroll 1
    for (int round = 0; round <= rounds_; ++round) {
      if (round < rounds_) fill(keys_, k, at(problem_.k, round * tile_keys, head));
      if (round > 0) fill(values_, v, at(problem_.v, (round - 1) * tile_keys, head));
    }
  }

  DEVICE void consume(int consumer) {
    Warp warp;
    wait_for_phase({queries_full(), 0});
    queue_scores(warp, consumer);
    wait_for_wgmma<0>(warp.scores);
    weigh(warp, 0);

#pragma unroll 1
    for (int round = 1; round < rounds_; ++round) {
      // At the end of the loop's body, ptxas would move this wait ahead of the exponentials.
      take_weights(warp, round);
      // The first consumer's first turn is the phase that a new barrier has already completed.
      const uint32_t parity = (consumer == 0 ? round : round - 1) % 2;
      wait_for_phase({turn(consumer), parity});  // only for speed
      queue_scores(warp, consumer);
      queue_values(warp);
      arrive_as_warp(turn(consumer + 1 == Tuning::consumers ? 0 : consumer + 1));
      wait_for_wgmma<1>(warp.scores);
      weigh(warp, round);
    }
    take_weights(warp, rounds_);
    queue_values(warp);
    wait_for_wgmma<0>(warp.out);
    warp.template finish<QueryLayout>(tile_, queries(), problem_);
  }

 private:
  static constexpr int consumer_warps = Roles<Tuning::consumers>::consumer_warps;
  static constexpr int tile_rows = Tuning::consumers * 64;
  static constexpr int tile_keys = Tuning::keys;
  static constexpr int queries_bytes = tile_rows * HeadSize * T::size;
  using QueryLayout = Panels<tile_rows>;
  using KeyLayout = Panels<tile_keys>;
  using Ring = Slot<Tuning::stages, tile_keys * HeadSize * T::size>;

  struct Warp : WarpQueries<T, HeadSize, tile_keys, 1> {
    typename WarpQueries<T, HeadSize, tile_keys, 1>::Scores scores = {};
    Chunk weights[tile_keys / 16];
  };

  // Shared memory holds the queries, the rings' stages, their barriers, and the other barriers.
  static DEVICE Shared queries() { return dynamic_shared(); }
  static DEVICE Shared stages(int ring) {
    return queries() + queries_bytes + ring * Ring::data_bytes;
  }
  static DEVICE Shared barriers(int ring) { return stages(2) + ring * Ring::barriers_bytes; }
  static DEVICE Shared queries_full() { return barriers(2); }
  static DEVICE Shared turn(int consumer) { return barriers(2) + (1 + consumer) * barrier_bytes; }

  static DEVICE Coordinates at(const Heads<const void>& heads, int row, int head) {
    return {0, row, mapped_index(head, heads.head_stride),
            mapped_index(blockIdx.z, heads.batch_stride)};
  }

  static DEVICE void fill(Ring& slot, const TensorMap& map, Coordinates first) {
    wait_for_phase(slot.emptied());
    arrive_expecting(slot.full(), Ring::stage_bytes);
    copy_tile<T, tile_keys, HeadSize>(slot.data(), map, first, slot.full());
    slot.advance();
  }

  DEVICE void queue_scores(Warp& warp, int consumer) const {
    wait_for_phase(keys_.filled());
    fence_wgmma(warp.scores);
#pragma unroll
    for (int step = 0; step < HeadSize / 16; ++step)
      wgmma<T, false, false>(warp.scores,
                             describe<QueryLayout, true>(queries(), consumer * 64, step),
                             describe<KeyLayout, true>(keys_.data(), 0, step), step > 0);
    commit_wgmma();
  }

  // Once the scores are complete.
  DEVICE void weigh(Warp& warp, int round) {
    arrive_as_warp(keys_.empty());
    keys_.advance();
    warp.mask(warp.scores, tile_, round * tile_keys);
    warp.weigh(warp.scores, problem_.scale);
    pin(warp.scores);
  }

  // Once the previous round's values have been added, so that `out` and `weights` are free.
  DEVICE void take_weights(Warp& warp, int round) {
    wait_for_wgmma<0>(warp.out);
    if (round > 1) {
      arrive_as_warp(values_.empty());
      values_.advance();
    }
    warp.rescale();
#pragma unroll
    for (int step = 0; step < tile_keys / 16; ++step)
      warp.weights[step] = Warp::narrow(warp.scores[0], step);
    pin(warp.weights);
  }

  DEVICE void queue_values(Warp& warp) const {
    wait_for_phase(values_.filled());
    fence_wgmma(warp.out);
#pragma unroll
    for (int step = 0; step < tile_keys / 16; ++step)
      wgmma<T, true>(warp.out[0], warp.weights[step],
                     describe<KeyLayout, false>(values_.data(), 0, step), true);
    commit_wgmma();
  }

  const Attention& problem_;
  QueryTile tile_;
  int rounds_;
  Ring keys_{stages(0), barriers(0)};
  Ring values_{stages(1), barriers(1)};
};

}  // namespace

template <typename T, typename Tuning>
__global__ void __launch_bounds__(Roles<Tuning::consumers>::threads, 1)
    attention_tma_64(IN_PLACE TensorMap q, IN_PLACE TensorMap k, IN_PLACE TensorMap v,
                     const Attention problem) {
  Roles<Tuning::consumers>::play(AttentionBlock<T, 64, Tuning>(problem), q, k, v);
}

template <typename T, typename Tuning>
__global__ void __launch_bounds__(Roles<Tuning::consumers>::threads, 1)
    attention_tma_128(IN_PLACE TensorMap q, IN_PLACE TensorMap k, IN_PLACE TensorMap v,
                      const Attention problem) {
  Roles<Tuning::consumers>::play(AttentionBlock<T, 128, Tuning>(problem), q, k, v);
}

#define INSTANTIATE_ATTENTION(size, ...)                      \
  template __global__ void attention_tma_##size<__VA_ARGS__>( \
      IN_PLACE TensorMap, IN_PLACE TensorMap, IN_PLACE TensorMap, Attention)

#ifdef ELEMENT
INSTANTIATE_ATTENTION(64, ELEMENT, tuning::Attention64);
INSTANTIATE_ATTENTION(128, ELEMENT, tuning::Attention128);
#endif

}  // namespace cubinet::reference
