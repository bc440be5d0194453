// Tells wgmma where a tile lies, in the PTX ISA's "matrix descriptor format".
#pragma once

#include "common/tiles.cuh"

namespace cubinet::reference {

// Of the 16 values of K at `step`, from row or column `outer`, a multiple of 64. The tile must
// start on 1024 bytes, because the hardware swizzles by address.
template <typename Layout, bool KMajor>
DEVICE uint64_t describe(Shared tile, int outer, int step) {
  constexpr uint64_t swizzle_128_bytes = uint64_t{1} << 62;
  constexpr int line = Layout::line_bytes;
  constexpr int atom = Layout::atom_bytes;
  constexpr uint64_t next_eight_lines = 8 * line;
  constexpr uint32_t next_in_line = KMajor ? 16 : atom;
  const int offset = KMajor ? outer * line + step / 4 * atom + step % 4 * 32
                            : outer / 64 * atom + step * 16 * line;
  // The offset comes last, so that each step of an unrolled loop costs one addition.
  const uint32_t low = (next_in_line / 16 << 16 | (tile & 0x3ffff) / 16) + offset / 16;
  return swizzle_128_bytes | next_eight_lines / 16 << 32 | low;
}

}  // namespace cubinet::reference
