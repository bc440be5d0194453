// The words that kernels and primitives share.
#pragma once

#include <cstdint>
#include <cubinet/reference/problems.hpp>

namespace cubinet::reference {

using std::int64_t;
using std::uint32_t;
using std::uint64_t;

template <Type Which>
struct Element {
  static constexpr Type type = Which;
  static constexpr int size = size_of(Which);
};
struct F16 : Element<Type::f16> {};
struct BF16 : Element<Type::bf16> {};
struct TF32 : Element<Type::tf32> {};
struct E4M3 : Element<Type::e4m3> {};

// An address in shared memory.
using Shared = uint32_t;

// Sixteen bytes: the widest access, and a lane's part of four 8x8 matrices.
struct Chunk {
  uint32_t word[4];
};

// A lane's part of 16x64 results, made of eight 16x8 accumulators.
using Slab = float[8][4];
using Slabs = Slab[4];

// The phase of an mbarrier that a thread waits to see completed.
struct Phase {
  Shared barrier;
  uint32_t parity;
};

// Of an element in a tensor of matrices.
struct Coordinates {
  int column;
  int line;
  int head;
  int batch;
};

}  // namespace cubinet::reference
