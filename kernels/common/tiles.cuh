// How the tensor cores' operands lie in shared memory, and how a warp multiplies them.
//
// A tile is made of lines, each a run of adjacent elements from global memory, cut into 16-byte
// chunks. Chunks are swizzled so that neither the copy nor ldmatrix meets a bank conflict. Lines
// longer than 128 bytes are cut into atoms of `AtomLines` by 128 bytes, which is what wgmma reads.
#pragma once

#include "ptx/primitives.cuh"

namespace cubinet::reference {

// With eight lines to an atom these are CuTe's SW64 and SW128 layouts. Four suit 32-bit elements
// that are read a word at a time.
template <int LineBytes, int AtomLines = 8>
struct Swizzled {
  static constexpr int line_bytes = LineBytes;
  static constexpr int chunks = LineBytes / 16;
  static constexpr int atom_bytes = AtomLines * 128;

  static DEVICE uint32_t offset(uint32_t line, uint32_t chunk) {
    if constexpr (LineBytes == 64) return line * 64 + (chunk ^ line / 2 % 4) * 16;
    const uint32_t within = line % AtomLines;
    return (line - within) * LineBytes + chunk / 8 * atom_bytes + within * 128 +
           (chunk % 8 ^ within * (8 / AtomLines)) * 16;
  }

  // Moves an offset, in one of its atom's first two chunks, by whole atoms of lines and by pairs
  // of chunks. With constant steps, all but the exclusive or is free in the instruction.
  static DEVICE uint32_t moved(uint32_t from, int lines, int by_chunks) {
    return (from ^ by_chunks % 8 * 16) + by_chunks / 8 * atom_bytes + lines * LineBytes;
  }
};

// The same swizzle as TMA writes it. It copies at most 128 bytes of a line, so longer lines are cut
// into panels of all `Lines` lines, which lie one after another.
template <int Lines>
struct Panels {
  static DEVICE uint32_t offset(uint32_t line, uint32_t chunk) {
    return (chunk / 8 * Lines + line) * 128 + (chunk % 8 ^ line % 8) * 16;
  }
};

// A fragment is 16 rows of A, or 16 columns of B, by 32 bytes of K: four quarters, one to a
// register. mma wants A's in one order and B's in the other.
enum class Side { a, b };

template <Side Which>
DEVICE int outer_half(int quarter) {
  return Which == Side::a ? quarter % 2 : quarter / 2;
}

template <Side Which>
DEVICE int k_half(int quarter) {
  return Which == Side::a ? quarter / 2 : quarter % 2;
}

// What this lane gives to load_matrices for the fragment at `outer`, where lines run along K.
template <typename Layout, Side Which>
DEVICE uint32_t k_major_row(int outer) {
  const int lane = threadIdx.x % 32;
  return Layout::offset(outer + outer_half<Which>(lane / 8) * 8 + lane % 8,
                        k_half<Which>(lane / 8));
}

// Likewise to load_matrices_transposed, where lines of 16-bit elements run across K.
template <typename Layout, Side Which>
DEVICE uint32_t outer_major_row(int outer) {
  const int lane = threadIdx.x % 32;
  return Layout::offset(k_half<Which>(lane / 8) * 8 + lane % 8,
                        outer / 8 + outer_half<Which>(lane / 8));
}

// Adds the 16x16 product of two fragments to two accumulators.
template <typename T>
DEVICE void multiply(float (&left)[4], float (&right)[4], Chunk a, Chunk b) {
  if constexpr (arch < 80) {
    mma_k8(left, a.word[0], a.word[1], b.word[0]);
    mma_k8(right, a.word[0], a.word[1], b.word[2]);
    mma_k8(left, a.word[2], a.word[3], b.word[1]);
    mma_k8(right, a.word[2], a.word[3], b.word[3]);
  } else {
    mma<T>(left, a, b.word[0], b.word[1]);
    mma<T>(right, a, b.word[2], b.word[3]);
  }
}

}  // namespace cubinet::reference
