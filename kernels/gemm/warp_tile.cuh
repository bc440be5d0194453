// A warp's 64x64 of D under mma.sync. A slice is 64 bytes deep, which makes two steps.
#pragma once

#include "gemm/operands.cuh"

namespace cubinet::reference {

// Reads a warp's four fragments of one operand.
template <typename T, typename Shape, Side Which>
class FragmentReader {
 public:
  DEVICE FragmentReader(bool k_major, int outer) : k_major_(k_major) {
    const int lane = threadIdx.x % 32;
    if (k_major)
      offset_ = k_major_row<KMajor, Which>(outer);
    else if constexpr (T::size == 2)
      offset_ = outer_major_row<OuterMajor, Which>(outer);
    else
      offset_ = OuterMajor::offset(lane % 4, (outer + lane / 4) / 4) + lane / 4 % 4 * 4;
  }

  DEVICE void read(Chunk (&fragments)[4], Shared slice, int step) const {
    if (k_major_) {
#pragma unroll
      for (int i = 0; i < 4; ++i)
        fragments[i] = load_matrices(slice + KMajor::moved(offset_, 16 * i, 2 * step));
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i) fragments[i] = read_across_k(slice, i, step);
    }
  }

 private:
  using KMajor = typename Shape::KMajor;
  using OuterMajor = typename Shape::OuterMajor;

  // ldmatrix transposes 16-bit elements only, so TF32 goes a word at a time.
  DEVICE Chunk read_across_k(Shared slice, int index, int step) const {
    Chunk fragment;
    if constexpr (T::size == 2) {
      fragment = load_matrices_transposed(slice + OuterMajor::moved(offset_, 16 * step, 2 * index));
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int lines = 8 * step + 4 * k_half<Which>(i);
        const int chunks = 4 * index + 2 * outer_half<Which>(i);
        fragment.word[i] = load_shared_word(slice + OuterMajor::moved(offset_, lines, chunks));
      }
    }
    return fragment;
  }

  bool k_major_;
  uint32_t offset_;
};

struct Fragments {
  DEVICE Fragments rounded_to_tf32() const {
    Fragments rounded;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      rounded.a[i / 4].word[i % 4] = round_to_tf32(a[i / 4].word[i % 4]);
      rounded.b[i / 4].word[i % 4] = round_to_tf32(b[i / 4].word[i % 4]);
    }
    return rounded;
  }

  // One half of K, from E4M3. This shuffles K, but alike in both operands.
  DEVICE Fragments widened_to_f16(int half) const {
    Fragments wide;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const int word = i % 4;
      const uint32_t of_a = a[i / 4].word[2 * half + outer_half<Side::a>(word)];
      const uint32_t of_b = b[i / 4].word[half + 2 * outer_half<Side::b>(word)];
      wide.a[i / 4].word[word] = widen_e4m3(of_a >> 16 * k_half<Side::a>(word));
      wide.b[i / 4].word[word] = widen_e4m3(of_b >> 16 * k_half<Side::b>(word));
    }
    return wide;
  }

  Chunk a[4];
  Chunk b[4];
};

template <typename T>
class WarpTile {
 public:
  using Staged = Operands<T, 64>;

  DEVICE WarpTile(bool a_k_major, bool b_k_major) : a_(a_k_major, row()), b_(b_k_major, column()) {}

  DEVICE Fragments read(Shared stage, int step) const {
    Fragments fragments;
    a_.read(fragments.a, stage, step);
    b_.read(fragments.b, stage + Staged::SliceA::bytes, step);
    return fragments;
  }

  DEVICE void add_product(const Fragments& fragments) {
    if constexpr (T::type == Type::tf32) {
      accumulate<T>(fragments.rounded_to_tf32());
    } else if constexpr (T::type == Type::e4m3 && arch >= 90 && arch < 120) {
      // These GPUs have no FP8 mma.sync, and ptxas would spill registers to imitate it.
      accumulate<F16>(fragments.widened_to_f16(0));
      accumulate<F16>(fragments.widened_to_f16(1));
    } else {
      accumulate<T>(fragments);
    }
  }

  DEVICE void finish(const Gemm& gemm) const {
    const Corner block = corner_of_block(block_rows, block_columns);
    finish_slabs(gemm, sums_, dynamic_shared(),
                 {block.row + row(), block.column + column(), block.batch}, {16, 0});
  }

 private:
  template <typename As>
  DEVICE void accumulate(const Fragments& fragments) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j)
        multiply<As>(sums_[i][2 * j], sums_[i][2 * j + 1], fragments.a[i], fragments.b[j]);
    }
  }

  static DEVICE int row() { return threadIdx.x / 32 % 2 * 64; }
  static DEVICE int column() { return threadIdx.x / 64 * 64; }

  FragmentReader<T, typename Staged::SliceA, Side::a> a_;
  FragmentReader<T, typename Staged::SliceB, Side::b> b_;
  Slabs sums_ = {};
};

}  // namespace cubinet::reference
