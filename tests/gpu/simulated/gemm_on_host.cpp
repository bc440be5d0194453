// Runs the example's kernels on the host when the simulated driver launches them: the same
// source, with a host thread for each thread of a block. This checks their indexing, their
// barriers and their declared launch needs. It says nothing about a GPU.
#include <pthread.h>

#include <cstring>
#include <thread>

#include "cuda_pipeline_primitives.h"
#include "simulator.h"

namespace {

struct Index {
  int x = 0;
  int y = 0;
};

thread_local Index threadIdx;
thread_local Index blockIdx;
pthread_barrier_t barrier;  // std::barrier spins, which is slow with more threads than cores

}  // namespace

// NOLINTBEGIN: CUDA's names, and its sources
#define __global__
#define __device__
#define __launch_bounds__(threads)
#define __syncthreads() pthread_barrier_wait(&barrier)

#define __shared__ static
#define gemm portable_gemm
#include "gemm_portable.cu"
#undef gemm
#undef __shared__

#define __shared__
#define gemm pipelined_gemm
#include "gemm_pipelined.cu"
extern "C" {
Slab ring[stages];
}
// NOLINTEND

namespace {

void run(const cubinet::sim::Launch& launch) {
  struct {
    const float* a;
    const float* b;
    float* c;
    int m, n, k;
  } given{};
  std::memcpy(&given, launch.parameters.data(), std::min(sizeof given, launch.parameters.size()));
  const auto kernel = launch.shared_memory >= sizeof ring ? pipelined_gemm : portable_gemm;

  const int width = static_cast<int>(launch.block[0]);
  const int count = width * static_cast<int>(launch.block[1]);
  pthread_barrier_init(&barrier, nullptr, count);
  std::vector<std::jthread> block(count);
  for (int i = 0; i < count; ++i) {
    block[i] = std::jthread([&, i] {
      threadIdx = {i % width, i / width};
      for (blockIdx.y = 0; std::cmp_less(blockIdx.y, launch.grid[1]); ++blockIdx.y) {
        for (blockIdx.x = 0; std::cmp_less(blockIdx.x, launch.grid[0]); ++blockIdx.x) {
          kernel(given.a, given.b, given.c, given.m, given.n, given.k);
          pthread_barrier_wait(&barrier);
        }
      }
    });
  }
  block.clear();
  pthread_barrier_destroy(&barrier);
}

[[gnu::constructor]] void install() { cubinet::sim::set_executor(run); }

}  // namespace
