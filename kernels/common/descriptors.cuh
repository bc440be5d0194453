// Tells wgmma where a tile lies, in the PTX ISA's "matrix descriptor format".
#pragma once

#include "common/tiles.cuh"

namespace cubinet::reference {

// Of the 32 bytes of K at `step`, from row or column `outer`, a multiple of 64. The tile must
// start on 1024 bytes, because the hardware swizzles by address. Only 16-bit elements can be other
// than K-major.
template <typename Layout, bool KMajor>
DEVICE uint64_t describe(Shared tile, int outer, int step) {
  constexpr uint64_t swizzle_128_bytes = uint64_t{1} << 62;
  const uint32_t next_eight_lines = Layout::offset(8, 0);
  const uint32_t next_in_line = Layout::offset(0, KMajor ? 1 : 8);
  const int offset = KMajor ? outer / 8 * next_eight_lines + Layout::offset(0, 2 * step)
                            : outer / 64 * next_in_line + Layout::offset(16 * step, 0);
  // The offset comes last, so that each step of an unrolled loop costs one addition.
  const uint32_t low = (next_in_line / 16 << 16 | (tile & 0x3ffff) / 16) + offset / 16;
  return swizzle_128_bytes | uint64_t{next_eight_lines / 16} << 32 | low;
}

}  // namespace cubinet::reference
