// GEMM for Hopper: persistent blocks, in which a producer copies slices of K with TMA and two
// consumers multiply them with wgmma, each for 64 rows of the tile. ELEMENT is F16, BF16 or E4M3.
//
// The ring of stages runs on from one tile to the next, so the producer is already fetching the
// next tile while the consumers write this one. That is why the results have their own scratch.
#include "common/descriptors.cuh"
#include "common/pipeline.cuh"
#include "gemm/block.cuh"
#include "tuning.h"

namespace cubinet::reference {
namespace {

using GemmRoles = Roles<2>;
constexpr int tile_rows = 128;

// Block b takes tiles b, b + gridDim.x and so on, through all batches. The host sees to it that
// they number less than 2^31.
template <typename Tuning, typename Visit>
DEVICE void for_each_tile(const Gemm& gemm, Visit visit) {
  const Corner count = {tiles_over(gemm.m, tile_rows), tiles_over(gemm.n, Tuning::columns)};
  const int in_batch = count.row * count.column;
#pragma unroll 1
  for (uint32_t tile = blockIdx.x; tile < static_cast<uint32_t>(in_batch * gemm.batch);
       tile += gridDim.x) {
    const int batch = tile / in_batch;
    const int index = tile % in_batch;
    visit(in_bands<Tuning::band>({index / count.column, index % count.column, batch}, count,
                                 {tile_rows, Tuning::columns}));
  }
}

// 128 bytes of K for `Extent` rows of A or columns of B, in the orientation of global memory.
template <typename T, int Extent>
struct TmaSlice {
  static constexpr int depth = box_line_bytes / T::size;
  static constexpr int bytes = Extent * box_line_bytes;

  static DEVICE void start_copy(Shared to, const TensorMap& map, bool k_major, int outer, int k,
                                int batch, Shared barrier) {
    if (k_major)
      copy_tile<T, Extent, depth>(to, map, {k, outer, 0, batch}, barrier);
    else
      copy_tile<T, depth, Extent>(to, map, {outer, k, 0, batch}, barrier);
  }

  template <bool KMajor>
  static DEVICE uint64_t descriptor(Shared slice, int outer, int step) {
    return describe<Panels<KMajor ? Extent : depth>, KMajor>(slice, outer, step);
  }
};

template <typename T, typename Tuning>
class GemmBlock {
 public:
  DEVICE explicit GemmBlock(const Gemm& gemm)
      : gemm_(gemm), slices_(tiles_over(gemm.k, SliceA::depth)) {}

  DEVICE void init_barriers() const { slot_.init_barriers(GemmRoles::consumer_warps); }

  DEVICE void produce(const TensorMap& a, const TensorMap& b) {
    for_each_tile<Tuning>(gemm_, [&](Corner corner) {
      const int a_batch = mapped_index(corner.batch, gemm_.a.batch_stride);
      const int b_batch = mapped_index(corner.batch, gemm_.b.batch_stride);
#pragma unroll 1
      for (int slice = 0; slice < slices_; ++slice, slot_.advance()) {
        const int k = slice * SliceA::depth;
        wait_for_phase(slot_.emptied());
        arrive_expecting(slot_.full(), Ring::stage_bytes);
        SliceA::start_copy(slice_a(), a, a_k_major(), corner.row, k, a_batch, slot_.full());
        SliceB::start_copy(slice_b(), b, b_k_major(), corner.column, k, b_batch, slot_.full());
      }
    });
  }

  DEVICE void consume(int consumer) {
    const int row = consumer * 64;
    for_each_tile<Tuning>(gemm_, [&](Corner corner) {
      Sums sums = {};
      // The orientations are part of the instruction, so each pair has its own loop.
      if constexpr (T::type == Type::e4m3)
        accumulate_in_parts(sums, row);
      else if (a_k_major() && b_k_major())
        accumulate<true, true>(sums, row);
      else if (a_k_major())
        accumulate<true, false>(sums, row);
      else if (b_k_major())
        accumulate<false, true>(sums, row);
      else
        accumulate<false, false>(sums, row);
      corner.row += threadIdx.x / 32 * 16;
      finish_slabs(gemm_, sums, scratches(), corner, {0, 64});
    });
  }

 private:
  using SliceA = TmaSlice<T, tile_rows>;
  using SliceB = TmaSlice<T, Tuning::columns>;
  using Ring = Slot<Tuning::stages, SliceA::bytes + SliceB::bytes>;
  using Sums = Slab[Tuning::columns / 64];

  // Shared memory holds the stages, the scratches and the barriers.
  static DEVICE Shared scratches() { return dynamic_shared() + Ring::data_bytes; }
  static DEVICE Shared barriers() {
    return scratches() + GemmRoles::consumer_warps * scratch_bytes;
  }
  DEVICE Shared slice_a() const { return slot_.data(); }
  DEVICE Shared slice_b() const { return slot_.data() + SliceA::bytes; }

  // wgmma transposes only 16-bit elements, so the host sends only K-major FP8 here.
  DEVICE bool a_k_major() const { return T::size == 1 || !gemm_.transpose_a; }
  DEVICE bool b_k_major() const { return T::size == 1 || gemm_.transpose_b; }

  template <bool AKMajor, bool BKMajor, typename Part>
  DEVICE void queue_slice(Part& sums, int row, int column, bool adds) const {
    fence_wgmma(sums);
#pragma unroll
    for (int step = 0; step < box_line_bytes / 32; ++step)
      wgmma<T, !AKMajor, !BKMajor>(sums, SliceA::template descriptor<AKMajor>(slice_a(), row, step),
                                   SliceB::template descriptor<BKMajor>(slice_b(), column, step),
                                   adds || step > 0);
    commit_wgmma();
  }

  // One slice is queued before the previous one is waited for, so the tensor cores never drain.
  template <bool AKMajor, bool BKMajor>
  DEVICE void accumulate(Sums& sums, int row) {
    Shared previous = 0;
#pragma unroll 1
    for (int slice = 0; slice < slices_; ++slice, slot_.advance()) {
      wait_for_phase(slot_.filled());
      queue_slice<AKMajor, BKMajor>(sums, row, 0, true);
      wait_for_wgmma<1>(sums);
      if (slice > 0) arrive_as_warp(previous);
      previous = slot_.empty();
    }
    wait_for_wgmma<0>(sums);
    arrive_as_warp(previous);
  }

  // FP8 wgmma keeps only 13 bits after the point, which a long K would soon use up. So it sums one
  // slice at a time, and FP32 instructions add those up while the other consumer multiplies. The
  // registers have room for 128 columns of such partial sums.
  DEVICE void accumulate_in_parts(Sums& sums, int row) {
    Slab part[2] = {};
#pragma unroll 1
    for (int slice = 0; slice < slices_; ++slice, slot_.advance()) {
      wait_for_phase(slot_.filled());
#pragma unroll
      for (int column = 0; column < Tuning::columns; column += 128) {
        queue_slice<true, true>(part, row, column, false);
        wait_for_wgmma<0>(part);
        if (column + 128 == Tuning::columns) arrive_as_warp(slot_.empty());
#pragma unroll
        for (int i = 0; i < 64; ++i)
          sums[column / 64 + i / 32][i / 4 % 8][i % 4] += part[i / 32][i / 4 % 8][i % 4];
        pin(sums);
      }
    }
  }

  const Gemm& gemm_;
  int slices_;
  Ring slot_{dynamic_shared(), barriers()};
};

}  // namespace

template <typename T, typename Tuning>
__global__ void __launch_bounds__(GemmRoles::threads, 1)
    gemm_tma(IN_PLACE TensorMap a, IN_PLACE TensorMap b, const Gemm gemm) {
  GemmRoles::play(GemmBlock<T, Tuning>(gemm), a, b);
}

#define INSTANTIATE_GEMM(...) \
  template __global__ void gemm_tma<__VA_ARGS__>(IN_PLACE TensorMap, IN_PLACE TensorMap, Gemm)

#ifdef ELEMENT
INSTANTIATE_GEMM(ELEMENT, tuning::Gemm);
#endif

}  // namespace cubinet::reference
