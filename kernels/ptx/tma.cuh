// The inline PTX of TMA's copies, and of the mbarriers that track them. Needs sm_90.
#pragma once

#include "ptx/primitives.cuh"

namespace cubinet::reference {

// A CUtensorMap. TMA reads it where the launch put it, so a kernel must take it IN_PLACE.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};
#define IN_PLACE const __grid_constant__

// True in one lane of the warp.
DEVICE bool elect() {
  uint32_t is_elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }"
               : "=r"(is_elected));
  return is_elected != 0;
}

// A phase completes when so many have arrived, and the bytes that they announced have landed.
DEVICE void init_barrier(Shared barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

// One arrival, once all of the warp's lanes are here.
DEVICE void arrive_as_warp(Shared barrier) {
  asm volatile(
      "{ .reg .pred p; elect.sync _|p, 0xffffffff; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::
          "r"(barrier)
      : "memory");
}

DEVICE void arrive_expecting(Shared barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

// A new barrier counts as having just completed a phase of parity one.
DEVICE void wait_for_phase(Phase phase) {
  asm volatile(
      "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; "
      "@!done bra again; }" ::"r"(phase.barrier),
      "r"(phase.parity)
      : "memory");
}

DEVICE void prefetch(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Copies the map's box from `first` on, with zeros for what lies outside the tensor, and counts all
// of its bytes on the barrier. A block's own addresses are also valid in its cluster.
DEVICE void copy_box(Shared to, const TensorMap& map, Coordinates first, Shared barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
      "l"(&map), "r"(first.column), "r"(first.line), "r"(first.head), "r"(first.batch), "r"(barrier)
      : "memory");
}

}  // namespace cubinet::reference
