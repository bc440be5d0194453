// The card's ceilings, and the softmax of attention that is not fused. Blocks have 256 threads.
#include "attention/block.cuh"
#include "common/descriptors.cuh"
#include "gemm/operands.cuh"
#include "kit/baselines.h"
#include "ptx/warpgroup.cuh"

namespace cubinet::reference {
namespace {

DEVICE int64_t thread_number() { return int64_t{blockIdx.x} * 256 + threadIdx.x; }

// Keeps the compiler from dropping the work.
DEVICE void keep(const Baseline& job, float value) {
  if (value == -1) *static_cast<float*>(job.to) = value;
}

}  // namespace

extern "C" __global__ void __launch_bounds__(256) copy_chunks(const Baseline job) {
  if (thread_number() < job.count)
    store_global(static_cast<Chunk*>(job.to) + thread_number(),
                 load_global(static_cast<Chunk*>(job.from) + thread_number()));
}

extern "C" __global__ void __launch_bounds__(256) multiply_floats(const Baseline job) {
  float sums[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) sums[i] = threadIdx.x + i;
  for (int round = 0; round < job.count; ++round) {
#pragma unroll
    for (int i = 0; i < 4 * 64; ++i) sums[i % 64] = sums[i % 64] * job.scale + 1;
  }
  float total = 0;
#pragma unroll
  for (const float sum : sums) total += sum;
  keep(job, total);
}

// By the GPU's fastest instruction among those that the reference kernels use.
extern "C" __global__ void __launch_bounds__(256) multiply_halves(const Baseline job) {
  const uint32_t word = pack_f16(job.scale, job.scale);
  const Chunk operand = {word, word, word, word};
  Slabs sums = {};
  if constexpr (arch == 90) {
    using Shape = Slice<F16, 256, 128>;
    for (int i = threadIdx.x; i < Shape::bytes / 16; i += 256)
      store_shared(dynamic_shared() + 16 * i, operand);
    fence_async_proxy();
    sync_block();
    const uint64_t slice = describe<Shape::KMajor, true>(dynamic_shared(), 0, 0);
#pragma unroll 1
    for (int round = 0; round < job.count; ++round) {
      fence_wgmma(sums);
      wgmma<F16, false, false>(sums, slice, slice, true);
      commit_wgmma();
      wait_for_wgmma<1>(sums);
    }
    wait_for_wgmma<0>(sums);
  } else {
    // Sums that started equal would be computed only once.
#pragma unroll
    for (int i = 0; i < 32; ++i) sums[i / 8][i % 8][0] = i;
    for (int round = 0; round < job.count; ++round) {
#pragma unroll
      for (int i = 0; i < 32; i += 2)
        multiply<F16>(sums[i / 8][i % 8], sums[i / 8][i % 8 + 1], operand, operand);
    }
  }
  float total = 0;
#pragma unroll
  for (int i = 0; i < 32; ++i) total += sums[i / 8][i % 8][0];
  keep(job, total);
}

// Over rows of f16, in place, a warp to a row.
extern "C" __global__ void __launch_bounds__(256) softmax_rows(const Baseline job) {
  char* row = element_at(job.to, Type::f16, thread_number() / 32 * job.count);
  const int first = threadIdx.x % 32 * 8;
  Softmax own;
  for (int i = first; i < job.count; i += 256) {
    const Eight scores = load_eight(row + 2 * i, Type::f16, 8);
    float greatest = -INFINITY;
    for (const float score : scores.value) greatest = fmaxf(greatest, score);
    own.raise(greatest, job.scale);
    for (const float score : scores.value) own.weigh(score, job.scale);
  }
  for (int lanes = 1; lanes < 32; lanes *= 2) {
    own.raise(shuffle_xor(own.peak, lanes), job.scale);
    own.sum += shuffle_xor(own.sum, lanes);
  }
  for (int i = first; i < job.count; i += 256) {
    Eight weights = load_eight(row + 2 * i, Type::f16, 8);
    for (float& weight : weights.value) weight = own.relative(weight, job.scale) * own.normalizer();
    store_eight(row + 2 * i, Type::f16, 8, weights);
  }
}

}  // namespace cubinet::reference
