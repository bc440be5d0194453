// GEMM without tensor cores, for every input type, layout and alignment.
//
// A block takes 128x128 of D and a thread 8x8. Operands are widened to floats on their way into
// shared memory, so one main loop serves them all; the next slice is fetched while it runs.
#include "gemm/block.cuh"

namespace cubinet::reference {
namespace {

constexpr int extent = 128;
constexpr int depth = 16;
// A line holds one k. Each thread's eight floats are split between its two halves, so that
// neighbours read adjacent chunks; the gap keeps single stores in different banks.
constexpr int second_half = (64 + 16) * 4;
constexpr int pitch = second_half + 64 * 4;
constexpr int slice_bytes = depth * pitch;

// One thread's eight elements of each slice of an operand.
class Share {
 public:
  DEVICE Share(const Gemm& gemm, const Matrix<const void>& matrix, bool k_major, int first,
               int outer_extent)
      : k_major_(k_major) {
    const int outer = first + outer_index();
    next_ = k_major ? element_at(matrix, gemm.input, blockIdx.z, outer, k_index())
                    : element_at(matrix, gemm.input, blockIdx.z, k_index(), outer);
    outer_left_ = outer_extent - outer;
  }

  DEVICE void fetch(Type type, int64_t row_stride, int k_left) {
    k_left -= k_index();
    const int lines_left = k_major_ ? outer_left_ : k_left;
    const int elements_left = k_major_ ? k_left : outer_left_;
    fetched_ = fetch_eight(next_, type, lines_left > 0 ? elements_left : 0);
    next_ = element_at(next_, type, k_major_ ? depth : depth * row_stride);
  }

  DEVICE void store(Type type, Shared slice) const {
    const Eight eight = fetched_.widen(type);
    const int outer = outer_index();
    const Shared to =
        slice + k_index() * pitch + outer / 8 * 16 + outer / 4 % 2 * second_half + outer % 4 * 4;
    if (k_major_) {
#pragma unroll
      for (int i = 0; i < 8; ++i) store_shared(to + i * pitch, as_bits(eight.value[i]));
    } else {
      store_shared(to, eight.half(0));
      store_shared(to + second_half, eight.half(1));
    }
  }

 private:
  DEVICE int outer_index() const { return k_major_ ? threadIdx.x % extent : threadIdx.x % 16 * 8; }
  DEVICE int k_index() const { return k_major_ ? threadIdx.x / extent * 8 : threadIdx.x / 16; }

  bool k_major_;
  const char* next_;
  int outer_left_;
  Fetched fetched_;
};

DEVICE void multiply_slices(Eight (&sums)[8], Shared a, Shared b) {
#pragma unroll 8
  for (int k = 0; k < depth; ++k, a += pitch, b += pitch) {
    const Eight rows = load_shared_eight(a, a + second_half);
    const Eight columns = load_shared_eight(b, b + second_half);
#pragma unroll
    for (int i = 0; i < 8; ++i) sums[i].add(rows.value[i], columns);
  }
}

}  // namespace

// A second block on the multiprocessor fills the gaps at the barrier. For 12.x the 128 registers
// that this leaves would spill, and 7.5 has shared memory for only one.
constexpr int resident_blocks = arch >= 80 && arch < 120 ? 2 : 1;

__global__ void __launch_bounds__(256, resident_blocks) gemm_portable(const Gemm gemm) {
  const Corner corner = corner_of_block(extent, extent);
  const int down = threadIdx.x / 16;
  const int across = threadIdx.x % 16;
  Share a(gemm, gemm.a, !gemm.transpose_a, corner.row, gemm.m);
  Share b(gemm, gemm.b, gemm.transpose_b, corner.column, gemm.n);
  Eight sums[8] = {};

  // Each round stores one slice and multiplies the one before it.
  const int slices = tiles_over(gemm.k, depth);
#pragma unroll 1
  for (int slice = 0, k_left = gemm.k; slice <= slices; ++slice, k_left -= depth) {
    const Shared next = dynamic_shared() + slice % 2 * 2 * slice_bytes;
    const Shared ready = dynamic_shared() + (slice + 1) % 2 * 2 * slice_bytes;
    a.fetch(gemm.input, gemm.a.row_stride, k_left);
    b.fetch(gemm.input, gemm.b.row_stride, k_left);
    if (slice > 0) multiply_slices(sums, ready + down * 16, ready + slice_bytes + across * 16);
    a.store(gemm.input, next);
    b.store(gemm.input, next + slice_bytes);
    sync_block();
  }

  const float alpha = scaled_alpha(gemm);
#pragma unroll 1
  for (int row = 0; row < 8; ++row) {
    finish_eight(gemm, alpha,
                 {corner.row + down * 8 + row, corner.column + across * 8, corner.batch}, sums[0]);
#pragma unroll
    for (int i = 0; i < 7; ++i) sums[i] = sums[i + 1];
  }
}

}  // namespace cubinet::reference
