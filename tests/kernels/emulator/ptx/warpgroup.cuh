// Stands in for kernels/ptx/warpgroup.cuh when a kernel is compiled for the host.
#pragma once

#include "ptx/primitives.cuh"

namespace cubinet::reference {

template <int Count>
void release_registers() {
  emulator::release_registers(Count);
}

template <int Count>
void claim_registers(Site site = Site()) {
  emulator::claim_registers(Count, site);
}

inline void fence_async_proxy(Site site = Site()) { emulator::fence_async_proxy(site); }

template <typename Registers>
void pin(Registers&) {}

template <typename Sums>
void fence_wgmma(Sums&, Site site = Site()) {
  emulator::fence_wgmma(site);
}

using emulator::commit_wgmma;

template <int Pending, typename Sums>
void wait_for_wgmma(Sums&, Site site = Site()) {
  emulator::wait_for_wgmma(Pending, site);
}

template <typename T, bool TransposeA, bool TransposeB, typename Sums>
void wgmma(Sums& sums, uint64_t a, uint64_t b, bool adds) {
  constexpr int columns = 2 * sizeof sums / sizeof(float);
  emulator::wgmma({T::type,
                   columns,
                   reinterpret_cast<float*>(&sums),
                   nullptr,
                   {a, TransposeA},
                   {b, TransposeB},
                   adds});
}

template <typename T, bool TransposeB, int Count>
void wgmma(float (&d)[Count][4], const Chunk& a, uint64_t b, bool adds) {
  emulator::wgmma(
      {T::type, 8 * Count, reinterpret_cast<float*>(&d), &a, {}, {b, TransposeB}, adds});
}

}  // namespace cubinet::reference
