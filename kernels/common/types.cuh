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

// A lane's part of four 16x64 slabs of results, each made of eight 16x8 accumulators.
using Slabs = float[4][8][4];

}  // namespace cubinet::reference
