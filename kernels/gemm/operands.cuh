// Brings the tensor cores' operands into shared memory, a slice of K at a time.
//
// A block of 256 threads takes 128x256 of D. An operand keeps the orientation that it has in
// global memory, chosen at run time: only a few integers differ. Whatever lies past an edge
// arrives as zeros. Rows must start on 16 bytes, which the host sees to.
#pragma once

#include "common/tiles.cuh"
#include "gemm/block.cuh"

namespace cubinet::reference {

constexpr int block_threads = 256;
constexpr int block_rows = 128;
constexpr int block_columns = 256;

// `Extent` rows of A or columns of B, by `DepthBytes` of K.
template <typename T, int Extent, int DepthBytes>
struct Slice {
  using KMajor = Swizzled<DepthBytes>;
  using OuterMajor = Swizzled<Extent * T::size, T::size == 4 ? 4 : 8>;
  static constexpr int depth = DepthBytes / T::size;
  static constexpr int bytes = Extent * DepthBytes;
  // In either layout, a pass of one chunk for each thread fills the next 4 KiB.
  static constexpr int pass_bytes = block_threads * 16;
  static constexpr int passes = bytes / pass_bytes;
};

// One thread's chunks of successive slices.
template <typename T, typename Shape>
class SliceReader {
 public:
  DEVICE SliceReader(const Matrix<const void>& matrix, bool k_major, int first, int extent, int k)
      : k_major_(k_major) {
    using KMajor = typename Shape::KMajor;
    using OuterMajor = typename Shape::OuterMajor;
    const int line = k_major ? threadIdx.x / KMajor::chunks : threadIdx.x / OuterMajor::chunks;
    const int chunk = k_major ? threadIdx.x % KMajor::chunks : threadIdx.x % OuterMajor::chunks;
    const int row = line + (k_major ? first : 0);
    const int column = chunk * per_chunk + (k_major ? 0 : first);
    offset_ = k_major ? KMajor::offset(line, chunk) : OuterMajor::offset(line, chunk);
    next_ = element_at(matrix, T::type, blockIdx.z, row, column);
    lines_left_ = (k_major ? extent : k) - row;
    elements_left_ = (k_major ? k : extent) - column;
    pass_lines_ = k_major ? block_threads / KMajor::chunks : block_threads / OuterMajor::chunks;
    pass_stride_ = pass_lines_ * matrix.row_stride * T::size;
  }

  // Calls move(pass, address, bytes) for each chunk of the next slice.
  template <typename Move>
  DEVICE void read(Move move) {
    const int bytes = larger(0, smaller(elements_left_, per_chunk)) * T::size;
    const char* from = next_;
#pragma unroll
    for (int pass = 0; pass < Shape::passes; ++pass, from += pass_stride_)
      move(pass, from, pass * pass_lines_ < lines_left_ ? bytes : 0);
    next_ = k_major_ ? next_ + Shape::depth * T::size : from;
    lines_left_ -= k_major_ ? 0 : Shape::depth;
    elements_left_ -= k_major_ ? Shape::depth : 0;
  }

  DEVICE Shared place(Shared slice, int pass) const {
    return slice + offset_ + pass * Shape::pass_bytes;
  }

  DEVICE void start_copy(Shared slice) {
    read([&](int pass, const char* from, int bytes) {
      copy_async(place(slice, pass), from, bytes);
    });
  }

 private:
  static constexpr int per_chunk = 16 / T::size;

  bool k_major_;
  uint32_t offset_;
  const char* next_;
  int lines_left_;
  int elements_left_;
  int pass_lines_;
  int64_t pass_stride_;
};

// A stage is a slice of A followed by one of B.
template <typename T, int DepthBytes>
struct Operands {
  using SliceA = Slice<T, block_rows, DepthBytes>;
  using SliceB = Slice<T, block_columns, DepthBytes>;
  static constexpr int stage_bytes = SliceA::bytes + SliceB::bytes;

  DEVICE Operands(const Gemm& gemm, Corner corner, bool a_k_major, bool b_k_major)
      : a(gemm.a, a_k_major, corner.row, gemm.m, gemm.k),
        b(gemm.b, b_k_major, corner.column, gemm.n, gemm.k),
        slices(tiles_over(gemm.k, SliceA::depth)) {}

  template <int Stages>
  static DEVICE Shared stage(uint32_t slice) {
    return dynamic_shared() + slice % Stages * stage_bytes;
  }

  // As one group. Past the end of K it reads nothing, so that the count of groups stays regular.
  DEVICE void start_copy(Shared to) {
    a.start_copy(to);
    b.start_copy(to + SliceA::bytes);
    commit_copies();
  }

  SliceReader<T, SliceA> a;
  SliceReader<T, SliceB> b;
  int slices;
};

}  // namespace cubinet::reference
