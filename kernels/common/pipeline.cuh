// What the kernels that use TMA share: a block of consumers that multiply, one producer that
// copies, and a ring of stages between them.
//
// Each stage has two mbarriers. `full` completes a phase when the stage's copies have landed, and
// `empty` when every consumer warp has finished with them. A waiter names a phase by its parity,
// which flips at each lap. With two stages:
//
//   slot                      0     1     2     3     4
//   stage                     0     1     0     1     0
//   producer, on `empty`      1     1     0     0     1    a new barrier passes parity 1 at once
//   consumers, on `full`      0     0     1     1     0
//
// Neither side can get a lap ahead of the other, so one bit is enough.
#pragma once

#include "common/box.h"
#include "common/tiles.cuh"
#include "ptx/tma.cuh"
#include "ptx/warpgroup.cuh"

namespace cubinet::reference {

constexpr int barrier_bytes = 8;

// The consumers are the first warpgroups, and the producer is one thread of the last.
template <int Consumers>
struct Roles {
  static constexpr int threads = (Consumers + 1) * 128;
  static constexpr int consumer_warps = Consumers * 4;

  // A block starts with a multiprocessor's registers shared evenly, in eights. The consumers' claim
  // would wait forever for any more than the producer's warpgroup releases.
  static constexpr int starting_registers = 65536 / threads / 8 * 8;
  static constexpr int producer_registers = Consumers == 2 ? 40 : 32;
  static constexpr int consumer_registers =
      starting_registers + (starting_registers - producer_registers) / Consumers / 8 * 8;

  // `block` is each thread's own state. A consumer is given its warpgroup's number.
  template <typename Block, typename... Maps>
  static DEVICE void play(Block block, const Maps&... maps) {
    if (threadIdx.x == 0) {
      (prefetch(maps), ...);
      block.init_barriers();
      fence_async_proxy();
    }
    sync_block();
    const int warp = uniform(threadIdx.x / 32);
    if (warp < consumer_warps) {
      claim_registers<consumer_registers>();
      block.consume(warp / 4);
    } else {
      release_registers<producer_registers>();
      if (warp == consumer_warps && elect()) block.produce(maps...);
    }
  }
};

// One thread's place in a ring.
template <int Stages, int StageBytes>
class Slot {
 public:
  static constexpr int stage_bytes = StageBytes;
  static constexpr int data_bytes = Stages * StageBytes;
  static constexpr int barriers_bytes = 2 * Stages * barrier_bytes;

  DEVICE Slot(Shared data, Shared barriers) : data_(data), barriers_(barriers) {}

  DEVICE void init_barriers(int consumer_warps) const {
#pragma unroll
    for (int stage = 0; stage < Stages; ++stage) {
      init_barrier(barriers_ + stage * barrier_bytes, 1);
      init_barrier(barriers_ + (Stages + stage) * barrier_bytes, consumer_warps);
    }
  }

  DEVICE Shared data() const { return data_ + stage_ * StageBytes; }
  DEVICE Shared full() const { return barriers_ + stage_ * barrier_bytes; }
  DEVICE Shared empty() const { return full() + Stages * barrier_bytes; }
  DEVICE Phase filled() const { return {full(), lap_}; }
  DEVICE Phase emptied() const { return {empty(), lap_ ^ 1}; }

  DEVICE void advance() {
    if (++stage_ < Stages) return;
    stage_ = 0;
    lap_ ^= 1;
  }

 private:
  Shared data_;
  Shared barriers_;
  uint32_t stage_ = 0;
  uint32_t lap_ = 0;
};

// The host maps a head or batch that is shared, by a stride of zero, as the only one.
DEVICE int mapped_index(int index, int64_t stride) { return stride == 0 ? 0 : index; }

// Starts copying `Lines` by `Columns` elements, from `first` on, into Panels<Lines>.
template <typename T, int Lines, int Columns>
DEVICE void copy_tile(Shared to, const TensorMap& map, Coordinates first, Shared barrier) {
  constexpr int box_columns = box_line_bytes / T::size;
  static_assert(Lines % box_lines == 0 && Columns % box_columns == 0);
#pragma unroll
  for (int column = 0; column < Columns; column += box_columns) {
#pragma unroll
    for (int line = 0; line < Lines; line += box_lines)
      copy_box(to + Panels<Lines>::offset(line, column * T::size / 16), map,
               {first.column + column, first.line + line, first.head, first.batch}, barrier);
  }
}

}  // namespace cubinet::reference
