// Stands in for kernels/ptx/tma.cuh when a kernel is compiled for the host.
#pragma once

#include "ptx/primitives.cuh"

#define IN_PLACE const

namespace cubinet::reference {

// With no more alignment than other parameters, so that on the stack they follow without a gap.
struct TensorMap {
  uint64_t opaque[16];
};

using emulator::elect;
using emulator::init_barrier;

inline void arrive_as_warp(Shared barrier, Site site = Site()) {
  emulator::arrive_as_warp(barrier, site);
}

inline void arrive_expecting(Shared barrier, int bytes, Site site = Site()) {
  emulator::arrive_expecting(barrier, bytes, site);
}

inline void wait_for_phase(Phase phase, Site site = Site()) {
  emulator::wait_for_phase(phase, site);
}

inline void prefetch(const TensorMap&) {}

inline void copy_box(Shared to, const TensorMap& map, Coordinates first, Shared barrier) {
  emulator::copy_box(to, &map, first, barrier);
}

}  // namespace cubinet::reference
