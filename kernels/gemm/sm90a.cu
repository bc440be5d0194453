// GEMM for Hopper: two warpgroups, each with 64x256 of D, and wgmma straight from shared memory.
//
// Of the four stages, two are being filled and two multiplied: one slice's products are still
// running when the next one's are queued. ELEMENT is F16 or BF16.
#include "common/descriptors.cuh"
#include "gemm/operands.cuh"

namespace cubinet::reference {
namespace {

// The orientations are part of the instruction, so each pair has its own loop.
template <typename T, bool AKMajor, bool BKMajor>
DEVICE void accumulate(const Gemm& gemm, Corner corner, Slabs& sums) {
  constexpr int stages = 4;
  constexpr int ahead = stages - 2;
  using Staged = Operands<T, 128>;
  using SliceA = typename Staged::SliceA;
  using LayoutA = typename SliceA::template Layout<AKMajor>;
  using LayoutB = typename Staged::SliceB::template Layout<BKMajor>;
  const auto stage = [](int slice) { return Staged::template stage<stages>(slice); };
  Staged operands(gemm, corner, AKMajor, BKMajor);
  const int row = threadIdx.x / 128 * 64;

#pragma unroll 1
  for (int slice = 0; slice < ahead; ++slice) operands.start_copy(stage(slice));

#pragma unroll 1
  for (int slice = 0; slice < operands.slices; ++slice) {
    wait_for_copies<ahead - 1>();
    fence_async_proxy();
    sync_block();
    fence_wgmma(sums);
#pragma unroll
    for (int step = 0; step < SliceA::depth / 16; ++step)
      wgmma<T, !AKMajor, !BKMajor>(
          sums, describe<LayoutA, AKMajor>(stage(slice), row, step),
          describe<LayoutB, BKMajor>(stage(slice) + SliceA::bytes, 0, step));
    commit_wgmma();
    // Over the slice before the previous one, which every warp waited for before the barrier.
    operands.start_copy(stage(slice + ahead));
    wait_for_wgmma<1>(sums);
  }
  wait_for_wgmma<0>(sums);
}

}  // namespace

template <typename T>
__global__ void __launch_bounds__(block_threads) gemm_tensor(const Gemm gemm) {
  const Corner corner = corner_of_block(block_rows, block_columns);
  Slabs sums = {};
  if (gemm.transpose_a && gemm.transpose_b)
    accumulate<T, false, true>(gemm, corner, sums);
  else if (gemm.transpose_a)
    accumulate<T, false, false>(gemm, corner, sums);
  else if (gemm.transpose_b)
    accumulate<T, true, true>(gemm, corner, sums);
  else
    accumulate<T, true, false>(gemm, corner, sums);

  // Zeros are still on their way to the memory that the results go through.
  wait_for_copies<0>();
  sync_block();
  const int warp = threadIdx.x / 32;
  finish_slabs(gemm, sums, {corner.row + warp * 16, corner.column}, {0, 64});
}

template __global__ void gemm_tensor<ELEMENT>(Gemm);

}  // namespace cubinet::reference
