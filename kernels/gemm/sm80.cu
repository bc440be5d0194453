// GEMM for sm_80 and later: mma.sync behind four stages of cp.async, in 96 KiB.
//
// Fragments are read one step ahead of their product, across slices too, so the one barrier of a
// round has work on both sides. ELEMENT is F16, BF16, TF32 or, from sm_89, E4M3.
#include "gemm/warp_tile.cuh"

namespace cubinet::reference {

template <typename T>
__global__ void __launch_bounds__(block_threads) gemm_tensor(const Gemm gemm) {
  constexpr int stages = 4;
  using Staged = typename WarpTile<T>::Staged;
  const auto stage = [](int slice) { return Staged::template stage<stages>(slice); };
  // Nothing transposes bytes, so the host sends only K-major FP8 here.
  const bool a_k_major = T::size == 1 || !gemm.transpose_a;
  const bool b_k_major = T::size == 1 || gemm.transpose_b;
  Staged operands(gemm, corner_of_block(block_rows, block_columns), a_k_major, b_k_major);
  WarpTile<T> tile(a_k_major, b_k_major);

#pragma unroll 1
  for (int slice = 0; slice < stages - 1; ++slice) operands.start_copy(stage(slice));
  wait_for_copies<stages - 2>();
  sync_block();
  Fragments first = tile.read(stage(0), 0);

#pragma unroll 1
  for (int slice = 0; slice < operands.slices; ++slice) {
    const Fragments second = tile.read(stage(slice), 1);
    // Over the previous slice, which every warp had read by the last barrier.
    operands.start_copy(stage(slice + stages - 1));
    tile.add_product(first);
    wait_for_copies<stages - 2>();
    sync_block();
    first = tile.read(stage(slice + 1), 0);
    tile.add_product(second);
  }

  // Zeros are still on their way to the memory that the results go through.
  wait_for_copies<0>();
  sync_block();
  tile.finish(gemm);
}

template __global__ void gemm_tensor<ELEMENT>(Gemm);

}  // namespace cubinet::reference
