// FP16 GEMM for Turing: mma.sync and ldmatrix, over two stages. There is no cp.async, so the next
// slice waits in registers while this one is multiplied.
#include "gemm/warp_tile.cuh"

namespace cubinet::reference {
namespace {

DEVICE Chunk load_with_zeros(const char* from, int bytes) {
  if (bytes == 16) return load_global(from);
  Chunk chunk{};
  // From the last element down, each pushing the others up.
#pragma unroll 1
  for (int i = bytes - 2; i >= 0; i -= 2) {
#pragma unroll
    for (int j = 3; j > 0; --j) chunk.word[j] = chunk.word[j] << 16 | chunk.word[j - 1] >> 16;
    chunk.word[0] = chunk.word[0] << 16 | *reinterpret_cast<const unsigned short*>(from + i);
  }
  return chunk;
}

template <typename Shape>
struct Waiting {
  DEVICE explicit Waiting(SliceReader<F16, Shape>& reader) {
    reader.read([&](int pass, const char* from, int bytes) {
      chunks[pass] = load_with_zeros(from, bytes);
    });
  }

  DEVICE void store(const SliceReader<F16, Shape>& reader, Shared slice) const {
#pragma unroll
    for (int pass = 0; pass < Shape::passes; ++pass)
      store_shared(reader.place(slice, pass), chunks[pass]);
  }

  Chunk chunks[Shape::passes];
};

}  // namespace

template <typename T>
__global__ void __launch_bounds__(block_threads) gemm_tensor(const Gemm gemm) {
  using Staged = typename WarpTile<T>::Staged;
  Staged operands(gemm, corner_of_block(block_rows, block_columns), !gemm.transpose_a,
                  gemm.transpose_b);
  WarpTile<T> tile(!gemm.transpose_a, gemm.transpose_b);

  // Each round stores one slice and multiplies the one before it.
#pragma unroll 1
  for (int slice = 0; slice <= operands.slices; ++slice) {
    const Waiting<typename Staged::SliceA> a(operands.a);
    const Waiting<typename Staged::SliceB> b(operands.b);
    if (slice > 0) {
      const Shared ready = Staged::template stage<2>(slice - 1);
      tile.add_product(tile.read(ready, 0));
      tile.add_product(tile.read(ready, 1));
    }
    const Shared next = Staged::template stage<2>(slice);
    a.store(operands.a, next);
    b.store(operands.b, next + Staged::SliceA::bytes);
    sync_block();
  }
  tile.finish(gemm);
}

template __global__ void gemm_tensor<F16>(Gemm);

}  // namespace cubinet::reference
