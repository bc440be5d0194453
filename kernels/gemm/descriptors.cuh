// Tells wgmma where a slice lies, in the PTX ISA's "matrix descriptor format".
#pragma once

#include "gemm/operands.cuh"

namespace cubinet::reference {

// Of the 16 values of K at `step`, from row or column `outer`, a multiple of 64. The slice must
// start on 1024 bytes, because the hardware swizzles by address.
template <typename Shape, bool KMajor>
DEVICE uint64_t describe(Shared slice, int outer, int step) {
  constexpr uint64_t swizzle_128_bytes = uint64_t{1} << 62;
  constexpr int line = KMajor ? Shape::KMajor::line_bytes : Shape::OuterMajor::line_bytes;
  constexpr uint64_t next_eight_lines = 8 * line;
  constexpr uint32_t next_in_line = KMajor ? 16 : Shape::OuterMajor::atom_bytes;
  const Shared start =
      slice + (KMajor ? outer * line + step * 32 : outer / 64 * next_in_line + step * 16 * line);
  return swizzle_128_bytes | next_eight_lines / 16 << 32 | next_in_line / 16 << 16 |
         (start & 0x3ffff) / 16;
}

}  // namespace cubinet::reference
